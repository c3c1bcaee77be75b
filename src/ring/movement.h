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

// The standard error of a share is at most 0.5 / sqrt(kSampleKeys): under 0.1 of a percentage point.
constexpr uint32_t kSampleKeys = 1 << 18;

// Measured on a fixed sample of keys.
Movement measure_movement(const Side& before, const Side& after);
// Measured on the keys whose owners are given, in the same order on both sides.
Movement measure_movement(std::span<const Node> before, std::span<const Index> owners_before,
                          std::span<const Node> after, std::span<const Index> owners_after);

// The owners of the fixed sample. Another `draw` gives a sample that has no key in common with it.
std::vector<Index> sample_owners(const Placement& placement, uint32_t draw = 0);
// Each backend's share of the keys whose owners are given.
std::vector<double> shares_among(std::span<const Index> owners, size_t backends);

// Each backend's share of the same sample, for a placement that has no exact ones.
std::vector<double> sample_shares(const Placement& placement, size_t backends);

}  // namespace ringway::ring
