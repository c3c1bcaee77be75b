// The keys of a listener.
#include "config/listeners.h"

#include <fmt/core.h>

#include "config/addresses.h"
#include "config/bounds.h"
#include "config/header_edits.h"
#include "config/mapping.h"
#include "config/routes.h"
#include "config/scalars.h"
#include "config/tls.h"

namespace ringway::config {
namespace {

void read_timeouts(Mapping& keys, ClientTimeouts& timeouts) {
  keys.read("request_head", timeouts.request_head, duration);
  keys.read("idle", timeouts.idle, duration);
  keys.read("stall", timeouts.stall, duration);
  keys.read("tunnel", timeouts.tunnel, duration);
  keys.read("flow", timeouts.flow, duration);
}

struct AllLimits {
  http::Limits heads;
  ConnectionLimits connections;
};

void read_limits(Mapping& keys, AllLimits& limits) {
  keys.read("head_bytes", limits.heads.head_bytes, Size{1024, kMiB});
  keys.read("head_fields", limits.heads.head_fields, Integer{8, 4096});
  keys.read("connections", limits.connections.total, Integer{1, kMaxConnections});
  keys.read("connections_per_client", limits.connections.per_client, Integer{1, kMaxConnections});
}

// Returns nothing for "false" too, which is the default.
std::optional<uint16_t> redirect_port(const Value& value) {
  if (const auto on = parse_boolean(value.text())) return *on ? std::optional<uint16_t>(443) : std::nullopt;
  const auto port = Integer{1, 65535}(value);
  return port ? std::optional(static_cast<uint16_t>(*port)) : std::nullopt;
}

void read_http_keys(Mapping& keys, DeclaredListener& declared) {
  Listener& listener = declared.settings;
  const auto read = [&](std::string_view key, auto& target, const auto& reader) {
    if (listener.protocol == Protocol::http) {
      keys.read(key, target, reader);
    } else if (const auto value = keys.find(key)) {
      value->key().reject(fmt::format("\"{}\" has no effect on a {} listener; remove it or set \"protocol: http\"", key,
                                      kProtocolNames[static_cast<size_t>(listener.protocol)]));
    }
  };
  read("request_headers", listener.request_headers, request_edits);
  read("response_headers", listener.response_headers, response_edits);
  read("redirect_to_https", listener.redirect_to_https, redirect_port);
}

void read_routes(Mapping& keys, DeclaredListener& declared) {
  DeclaredRoutes routes;
  keys.read("routes", routes, [&](const Value& value) { return route_list(value, declared.settings.protocol); });
  declared.settings.routes = std::move(routes.settings);
  declared.route_pools = std::move(routes.pools);
}

void check_redirect(Mapping& keys, const Listener& listener) {
  if (!listener.redirect_to_https) return;
  const Value redirect = *keys.find("redirect_to_https");
  if (!listener.pool.empty()) redirect.reject("both this and pool would take what no route matches; remove one");
  if (listener.tls) redirect.reject("this listener is HTTPS already");
}

void read_udp_keys(Mapping& keys, DeclaredListener& declared) {
  Listener& listener = declared.settings;
  const auto flows = keys.read("max_flows", listener.max_flows, Integer{1, 1'000'000});
  if (listener.protocol != Protocol::udp) {
    if (flows) flows->key().reject(R"("max_flows" is for a udp listener; remove it)");
    return;
  }
  for (const std::string_view key : {"routes", "tls", "proxy_protocol", "trusted_proxies"}) {
    if (const auto value = keys.find(key)) value->key().reject(fmt::format("a udp listener cannot have \"{}\"", key));
  }
  if (declared.listen && listener.listen.is_unix()) declared.listen->reject("a udp listener needs an address and port");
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
  keys.read("protocol", listener.protocol, one_of<Protocol>(kProtocolNames));
  read_http_keys(keys, declared);
  read_routes(keys, declared);
  declared.pool = has_routes(keys) || listener.redirect_to_https ? keys.read("pool", listener.pool, pool_reference)
                                                                 : keys.require("pool", listener.pool, pool_reference);
  keys.read("tls", listener.tls, [&](const Value& value) { return server_tls(value, listener.protocol); });
  check_redirect(keys, listener);
  keys.read("trusted_proxies", listener.trusted_proxies, trusted_proxies);
  const auto proxied = keys.read("proxy_protocol", listener.proxy_protocol, boolean);
  if (proxied && listener.proxy_protocol && listener.trusted_proxies == TrustedProxies{}) {
    proxied->reject("a PROXY header can name any client, so trusted_proxies must list who may send one");
  }
  read_udp_keys(keys, declared);
  keys.read("timeouts", listener.timeouts, section(read_timeouts));
  AllLimits limits;
  keys.read("limits", limits, section(read_limits));
  listener.limits = limits.heads;
  listener.connections = limits.connections;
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
