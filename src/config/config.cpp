// Settings in the forms that messages and rings need.
#include "config/config.h"

#include <fmt/core.h>

#include "config/labels.h"

namespace ringway::config {

std::string Address::to_string() const {
  return host.empty() ? endpoint.to_string() : fmt::format("{}:{}", host, endpoint.port);
}

std::string Discovery::to_string() const {
  return kind == Kind::dns ? fmt::format("dns:{}:{}", host, port) : "srv:" + host;
}

std::vector<ring::Node> nodes_of(std::span<const Backend> backends) {
  std::vector<ring::Node> nodes;
  nodes.reserve(backends.size());
  for (const Backend& backend : backends) nodes.push_back({backend.name, backend.weight, backend.id, backend.tokens});
  return nodes;
}

std::string to_string(const KeySource& source) {
  std::string text;
  for (const KeyPart& part : source) {
    if (!text.empty()) text += '+';
    text += kKeyKinds[static_cast<size_t>(part.kind)];
    if (!part.name.empty()) text += ':' + part.name;
  }
  return text;
}

}  // namespace ringway::config
