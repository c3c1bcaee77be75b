// What a reload changes, in words.
#pragma once

#include <string>
#include <vector>

#include "control/blueprint.h"

namespace ringway::control {

// Never empty for pools that differ.
Notes pool_differences(const config::Pool& before, const config::Pool& after);

// A line for each listener and each top-level setting that differs.
std::vector<std::string> other_differences(const Blueprint& before, const Blueprint& after);

}  // namespace ringway::control
