// Holding a reload to its pools' max_moved.
#pragma once

#include <string>
#include <vector>

#include "control/blueprint.h"
#include "control/overrides.h"

namespace ringway::control {

// A line for each pool that would move more keys than it allows, or of which that cannot be told. Slow, and pure.
std::vector<std::string> excessive_moves(const Blueprint& before, const Blueprint& after, const Overrides& overrides);

}  // namespace ringway::control
