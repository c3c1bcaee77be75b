// Calling the running proxy's API, for the commands that read its JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "control/json.h"

namespace ringway::cli {

using control::Json;

// Throws std::runtime_error with the proxy's own words if it refuses.
Json ask(const std::string& config, std::string_view method, std::string_view path, const Json& body = {});
// Of one pool, or of all if `pool` is empty.
Json ask_status(const std::string& config, const std::string& pool);

// Returns the command's exit status. With `json`, a failure is also printed as {"error": text}.
int reporting_errors(bool json, base::FunctionRef<int()> command);
// Prints the problems of a config file, with `json` as one such error too. Returns the exit status.
int report_problems(bool json, const std::vector<std::string>& problems);

}  // namespace ringway::cli
