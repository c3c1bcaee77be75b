// Holding a reload to its pools' max_moved.
#pragma once

#include <string>
#include <vector>

#include "control/blueprint.h"

namespace ringway::control {

// A line for each pool that would move more keys than it allows. Slow, and pure.
std::vector<std::string> excessive_moves(const Blueprint& before, const Blueprint& after);

}  // namespace ringway::control
