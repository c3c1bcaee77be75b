// Each backend's share of the keys on a circle, worked out from the lengths of its arcs.
#pragma once

#include <vector>

#include "ring/walk.h"

namespace ringway::ring {

// By rank, for keys with this many independent probes.
template <class Position>
std::vector<double> shares_by_rank(const Walk<Position>& walk, uint32_t probes);

}  // namespace ringway::ring
