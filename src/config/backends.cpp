// The two forms of a backend, and the rules against listing one twice.
#include "config/backends.h"

#include <fmt/core.h>

#include <string>
#include <unordered_map>

#include "config/addresses.h"
#include "config/bounds.h"
#include "config/mapping.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

void name_after_address(DeclaredBackend& backend) { backend.settings.name = name(*backend.address).value_or(""); }

void read_keys(Mapping& keys, DeclaredBackend& backend) {
  backend.name = keys.read("name", backend.settings.name, name);
  backend.address = keys.require("address", backend.settings.address, backend_address);
  keys.read("weight", backend.settings.weight, Number{0.01, 1000});
  if (backend.address && !keys.mentions("name")) name_after_address(backend);
}

DeclaredBackend read_backend(const Value& value) {
  if (value.is(Node::Kind::mapping)) return *section(read_keys)(value);
  DeclaredBackend backend;
  if (auto address = backend_address(value)) {
    backend.settings.address = std::move(*address);
    backend.address = value;
    name_after_address(backend);
  }
  return backend;
}

void reject_duplicates(const std::vector<DeclaredBackend>& backends) {
  std::unordered_map<std::string_view, Value> names;
  std::unordered_map<std::string, const DeclaredBackend*> addresses;
  for (const DeclaredBackend& backend : backends) {
    const Value& naming = backend.name ? *backend.name : *backend.address;
    const auto [same_name, name_is_new] = names.emplace(backend.settings.name, naming);
    const auto [same_address, address_is_new] = addresses.emplace(backend.settings.address.to_string(), &backend);
    if (!name_is_new) {
      naming.reject(fmt::format("duplicate backend {}; it is already on line {}", quote(backend.settings.name),
                                same_name->second.node().line));
    } else if (!address_is_new && !(backend.name && same_address->second->name)) {
      backend.address->reject(fmt::format("duplicate address {}; it is already on line {}. Name both to list it twice",
                                          quote(same_address->first), same_address->second->address->node().line));
    }
  }
}

}  // namespace

std::optional<std::vector<DeclaredBackend>> backend_list(const Value& value) {
  const auto items = value.items();
  if (!items) return std::nullopt;
  if (items->empty()) return value.reject("the pool is empty; it needs at least one backend");
  if (items->size() > kMaxBackends) {
    return (*items)[kMaxBackends].reject(
        fmt::format("a pool may have 10,000 backends, and this has {}", items->size()));
  }
  std::vector<DeclaredBackend> backends;
  for (const Value& item : *items) {
    DeclaredBackend backend = read_backend(item);
    if (backend.address && !backend.settings.name.empty()) backends.push_back(std::move(backend));
  }
  reject_duplicates(backends);
  return backends;
}

}  // namespace ringway::config
