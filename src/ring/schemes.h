// The schemes behind `build`, and what they have in common.
#pragma once

#include "ring/placement.h"

namespace ringway::ring {

std::shared_ptr<const Placement> build_ring(const Scheme& scheme, std::span<const Node> nodes);
std::shared_ptr<const Placement> build_modulo(std::span<const Node> nodes);

// A key's successors are what `find` gives as each earlier choice is refused. `backends` counts unusable ones too.
std::vector<Index> preference_by_refusal(const Placement& placement, size_t backends, uint64_t hash, size_t most);

}  // namespace ringway::ring
