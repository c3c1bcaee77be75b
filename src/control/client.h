// Asking the running proxy, as the commands do.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/endpoint.h"
#include "base/failure.h"
#include "control/api_paths.h"
#include "http/message.h"
#include "io/loop.h"

namespace ringway::control {

struct ApiResponse {
  int status = 0;
  std::string body;
  std::optional<base::Cause> failure;
};

// Runs the loop until the request is answered or has failed.
ApiResponse fetch(io::Loop& loop, const base::Endpoint& endpoint, http::Request request, std::string_view body = {});

// Waits for the answer. Throws std::runtime_error if there is none.
ApiResponse call_proxy(const std::string& config_file, std::string_view method, std::string_view path,
                       std::string_view body = {});

}  // namespace ringway::control
