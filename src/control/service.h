// The running proxy, from start-up to exit.
#pragma once

#include <string>
#include <vector>

namespace ringway::control {

// Serves until it is told to stop. Returns the file's problems, if it has any, and throws std::runtime_error for
// whatever else prevents start-up. Call it before starting any thread.
std::vector<std::string> serve(const std::string& config_file);

}  // namespace ringway::control
