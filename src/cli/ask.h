// Calling the running proxy's API, for the commands that read its JSON.
#pragma once

#include <string>
#include <string_view>

#include "control/json.h"

namespace ringway::cli {

using control::Json;

// Throws std::runtime_error with the proxy's own words if it refuses.
Json ask(const std::string& config, std::string_view method, std::string_view path, const Json& body = {});
// Of one pool, or of all if `pool` is empty.
Json ask_status(const std::string& config, const std::string& pool);

}  // namespace ringway::cli
