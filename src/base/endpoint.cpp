#include "base/endpoint.h"

#include <fmt/core.h>

namespace ringway::base {

std::string Endpoint::to_string() const {
  if (is_unix()) return "unix:" + path;
  return ip.is_v4() ? fmt::format("{}:{}", ip.to_string(), port) : fmt::format("[{}]:{}", ip.to_string(), port);
}

}  // namespace ringway::base
