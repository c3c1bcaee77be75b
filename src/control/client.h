// Asking the running proxy, as the commands do.
#pragma once

#include <string>
#include <string_view>

namespace ringway::control {

constexpr std::string_view kReloadPath = "/api/v1/reload";

struct ApiResponse {
  int status = 0;
  std::string body;
};

// Waits for the answer. Throws std::runtime_error if there is none.
ApiResponse call_proxy(const std::string& config_file, std::string_view method, std::string_view path);

}  // namespace ringway::control
