// JSON as the API and the commands write it. Slow to compile, so only for source files that need it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace ringway::control {

using Json = nlohmann::json;

// With its newline. Bytes that are not UTF-8 are replaced.
inline std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace ringway::control
