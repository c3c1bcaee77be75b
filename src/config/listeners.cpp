// The keys of a listener.
#include "config/listeners.h"

#include <array>

#include "config/addresses.h"
#include "config/bounds.h"
#include "config/mapping.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 2> kProtocols{"http", "tcp"};

// Whether it is a good name is judged once, where the pool is declared.
std::optional<std::string> pool_reference(const Value& value) {
  if (!value.is(Node::Kind::scalar)) return value.expected("the name of a pool");
  return std::string(value.text());
}

void read_timeouts(Mapping& keys, ClientTimeouts& timeouts) {
  keys.read("request_head", timeouts.request_head, duration);
  keys.read("idle", timeouts.idle, duration);
  keys.read("stall", timeouts.stall, duration);
  keys.read("tunnel", timeouts.tunnel, duration);
}

void read_limits(Mapping& keys, http::Limits& limits) {
  keys.read("head_bytes", limits.head_bytes, Size{1024, kMiB});
  keys.read("head_fields", limits.head_fields, Integer{8, 4096});
}

void read_keys(Mapping& keys, DeclaredListener& declared) {
  Listener& listener = declared.settings;
  declared.listen = keys.require("listen", listener.listen, listen_address);
  keys.read("protocol", listener.protocol, one_of<Protocol>(kProtocols));
  declared.pool = keys.require("pool", listener.pool, pool_reference);
  keys.read("trusted_proxies", listener.trusted_proxies, trusted_proxies);
  keys.read("timeouts", listener.timeouts, section(read_timeouts));
  keys.read("limits", listener.limits, section(read_limits));
}

}  // namespace

std::optional<std::vector<DeclaredListener>> listener_list(const Value& value) {
  const auto values = named_values(value, "listener");
  if (!values) return std::nullopt;
  std::vector<DeclaredListener> listeners;
  for (const Value& settings : *values) {
    listeners.push_back(*section(read_keys)(settings));
    listeners.back().settings.name = name(settings.key()).value_or("");
  }
  return listeners;
}

}  // namespace ringway::config
