// The keys of a listener.
#include "config/listeners.h"

#include <fmt/core.h>

#include <array>

#include "config/addresses.h"
#include "config/bounds.h"
#include "config/header_edits.h"
#include "config/mapping.h"
#include "config/routes.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 2> kProtocols{"http", "tcp"};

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

void read_http_keys(Mapping& keys, DeclaredListener& declared) {
  Listener& listener = declared.settings;
  const auto read = [&](std::string_view key, auto& target, const auto& reader) {
    if (listener.protocol == Protocol::http) {
      keys.read(key, target, reader);
    } else if (const auto value = keys.find(key)) {
      value->key().reject(
          fmt::format("\"{}\" has no effect on a tcp listener; remove it or set \"protocol: http\"", key));
    }
  };
  DeclaredRoutes routes;
  read("routes", routes, route_list);
  listener.routes = std::move(routes.settings);
  declared.route_pools = std::move(routes.pools);
  read("request_headers", listener.request_headers, request_edits);
  read("response_headers", listener.response_headers, response_edits);
}

// Counts routes that have problems too.
bool has_routes(Mapping& keys) {
  const std::optional<Value> routes = keys.find("routes");
  if (!routes) return keys.mentions("routes");
  return routes->is(Node::Kind::scalar) || !routes->node().children.empty();
}

void read_keys(Mapping& keys, DeclaredListener& declared) {
  Listener& listener = declared.settings;
  declared.listen = keys.require("listen", listener.listen, listen_address);
  keys.read("protocol", listener.protocol, one_of<Protocol>(kProtocols));
  declared.pool = has_routes(keys) ? keys.read("pool", listener.pool, pool_reference)
                                   : keys.require("pool", listener.pool, pool_reference);
  read_http_keys(keys, declared);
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
