// The forms of an entry of `backends`, and the rules against listing one twice.
#include "config/backends.h"

#include <fmt/core.h>

#include <string>
#include <unordered_map>

#include "base/text.h"
#include "config/addresses.h"
#include "config/bounds.h"
#include "config/labels.h"
#include "config/mapping.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

// Either a backend or a source of them.
struct Entry {
  DeclaredBackend backend;
  Discovery discovery;
  std::optional<Value> source;  // when valid
};

void name_after_address(DeclaredBackend& backend) { backend.settings.name = name(*backend.address).value_or(""); }

void forbid(Mapping& keys, std::string_view key, std::string_view cause) {
  if (const auto value = keys.find(key)) value->key().reject(fmt::format("\"{}\" {}", key, cause));
}

std::optional<int64_t> ring_token(const Value& value) {
  const std::string_view text = value.text();
  if (const auto number = base::parse_integer<int64_t>(base::trim(text))) return number;
  return value.expected(fmt::format("a whole number from {} to {}", INT64_MIN, INT64_MAX),
                        text.find(',') != std::string_view::npos ? "put several in a list, as in [-5, 70]" : "");
}

// Returns the weight, if it is given and valid.
std::optional<Value> read_shared_keys(Mapping& keys, Backend& backend) {
  keys.read("state", backend.state, one_of<State>(kStateLabels));
  keys.read("max_active", backend.max_active, Integer{0, kMaxCount});
  return keys.read("weight", backend.weight, Number{kMinWeight, kMaxWeight});
}

void read_fixed(Mapping& keys, DeclaredBackend& backend) {
  backend.name = keys.read("name", backend.settings.name, name);
  backend.address = keys.require("address", backend.settings.address, backend_address);
  backend.weight = read_shared_keys(keys, backend.settings);
  backend.id = keys.read("id", backend.settings.id, Integer{1, INT32_MAX});
  backend.tokens = keys.read("tokens", backend.settings.tokens, list_of(ring_token));
  forbid(keys, "max_backends", "belongs to a dns or srv entry");
  if (backend.address && !keys.mentions("name")) name_after_address(backend);
}

void read_discovery(Mapping& keys, Entry& entry) {
  Discovery& discovery = entry.discovery;
  if (keys.mentions("srv")) {
    discovery.kind = Discovery::Kind::srv;
    entry.source = keys.read("srv", discovery.host, srv_source);
    keys.read("srv_weights", discovery.srv_weights, boolean);
    forbid(keys, "dns", "cannot stand beside \"srv\"; give each an entry of its own");
  } else {
    Address address;
    entry.source = keys.read("dns", address, dns_source);
    discovery.host = address.host;
    discovery.port = address.endpoint.port;
  }
  entry.backend.weight = read_shared_keys(keys, discovery.each);
  keys.read("max_backends", discovery.max_backends, Integer{1, kMaxBackends});
  for (const std::string_view key : {"name", "address", "id", "tokens"}) {
    forbid(keys, key, "cannot stand beside dns or srv, whose answers name and locate each backend");
  }
}

void read_keys(Mapping& keys, Entry& entry) {
  if (keys.mentions("dns") || keys.mentions("srv")) {
    read_discovery(keys, entry);
  } else {
    read_fixed(keys, entry.backend);
  }
  // Every form knows these two, so that they are suggested for a mistyped key.
  keys.find("dns");
  keys.find("srv");
  if (entry.discovery.kind != Discovery::Kind::srv) forbid(keys, "srv_weights", "belongs to an srv entry");
}

Entry read_entry(const Value& value) {
  if (value.is(Node::Kind::mapping)) return *section(read_keys)(value);
  Entry entry;
  if (auto address = backend_address(value)) {
    entry.backend.settings.address = std::move(*address);
    entry.backend.address = value;
    name_after_address(entry.backend);
  }
  return entry;
}

std::vector<DeclaredSource> distinct_sources(const std::vector<Entry>& entries) {
  if (entries.size() > kMaxDiscovery) {
    entries[kMaxDiscovery].source->reject(
        fmt::format("a pool may have {} dns and srv entries, and this has {}", kMaxDiscovery, entries.size()));
    return {};
  }
  std::vector<DeclaredSource> sources;
  std::unordered_map<std::string, uint32_t> lines;
  for (const Entry& entry : entries) {
    Discovery plain = entry.discovery;
    if (plain.host.ends_with('.')) plain.host.pop_back();
    const auto [first, fresh] = lines.emplace(plain.to_string(), entry.source->node().line);
    if (fresh) {
      sources.push_back({entry.discovery, *entry.source, entry.backend.weight});
    } else {
      entry.source->reject(
          fmt::format("duplicate source {}; it is already on line {}", quote(first->first), first->second));
    }
  }
  return sources;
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

std::optional<DeclaredBackends> backend_list(const Value& value) {
  const auto items = value.items();
  if (!items) return std::nullopt;
  if (items->empty()) return value.reject("the pool is empty; it needs at least one backend");
  if (items->size() > kMaxBackends) {
    return (*items)[kMaxBackends].reject(
        fmt::format("a pool may have 10,000 backends, and this has {}", items->size()));
  }
  DeclaredBackends backends;
  std::vector<Entry> sources;
  for (const Value& item : *items) {
    Entry entry = read_entry(item);
    if (entry.source) {
      sources.push_back(std::move(entry));
    } else if (entry.backend.address && !entry.backend.settings.name.empty()) {
      backends.fixed.push_back(std::move(entry.backend));
    }
  }
  reject_duplicates(backends.fixed);
  backends.discovery = distinct_sources(sources);
  return backends;
}

}  // namespace ringway::config
