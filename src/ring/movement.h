// How many keys change backend between two placements.
#pragma once

#include <span>
#include <vector>

#include "ring/placement.h"

namespace ringway::ring {

// A placement with the backends that it was built from. Backends of two placements are matched by name.
struct Side {
  const Placement& placement;
  std::span<const Node> nodes;
};

struct Flow {
  Index from;  // in `before`, or kNobody
  Index to;    // in `after`, or kNobody
  double share;
};

struct Movement {
  double moved = 0;
  std::vector<Flow> flows;  // largest first
};

// Measured on a fixed sample of keys.
Movement measure_movement(const Side& before, const Side& after);

// Each backend's share of the same sample, for a placement that has no exact ones.
std::vector<double> sample_shares(const Placement& placement, size_t backends);

}  // namespace ringway::ring
