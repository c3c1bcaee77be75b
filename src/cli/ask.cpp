// Turning the API's answers into values and its refusals into exceptions.
#include "cli/ask.h"

#include <fmt/core.h>

#include <stdexcept>

#include "control/client.h"

namespace ringway::cli {

Json ask(const std::string& config, std::string_view method, std::string_view path, const Json& body) {
  const control::ApiResponse response =
      control::call_proxy(config, method, path, body.is_null() ? "" : control::line_of(body));
  Json json = Json::parse(response.body, nullptr, false);
  if (response.status == 200 && !json.is_discarded()) return json;
  if (json.contains("error")) throw std::runtime_error(json["error"].get<std::string>());
  throw std::runtime_error(fmt::format("the proxy's answer (status {}) cannot be read", response.status));
}

Json ask_status(const std::string& config, const std::string& pool) {
  return ask(config, "GET",
             std::string(control::kStatusPath) + (pool.empty() ? "" : control::fill_path("?pool={}", {pool})));
}

}  // namespace ringway::cli
