// The usual accidents in a change of configuration, in words.
#pragma once

#include <string>
#include <vector>

#include "control/plan.h"

namespace ringway::cli {

// Whether the two would place keys alike, given the same answers from DNS.
bool places_alike(const config::Pool& before, const config::Pool& after);

// One of the two pools may be null.
std::vector<std::string> pool_warnings(const config::Pool* before, const config::Pool* after,
                                       const control::PoolPlan& plan, bool keys_given);

// Traffic that goes to another pool. Only that from or to `pool`, unless it is empty.
std::vector<std::string> listener_warnings(const config::Config& before, const config::Config& after,
                                           const std::string& pool);

}  // namespace ringway::cli
