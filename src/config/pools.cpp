// The keys of a pool, and the rules between them.
#include "config/pools.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/bounds.h"
#include "config/health.h"
#include "config/keys.h"
#include "config/load_control.h"
#include "config/mapping.h"
#include "config/pin.h"
#include "config/scalars.h"
#include "config/tls.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 2> kAlgorithms{"ring", "modulo"};
constexpr std::array<std::string_view, 2> kWhenAllDown{"fail", "try_owner"};

constexpr std::array<std::string_view, 2> kProtocols{"http1", "http2"};
constexpr std::array<std::string_view, 2> kProxyVersions{"v1", "v2"};

// Returns nothing for "off" too, which is the default.
std::optional<ProxyProtocol> proxy_version(const Value& value) {
  return value.is_off() ? std::nullopt : one_of<ProxyProtocol>(kProxyVersions)(value);
}

void read_client_prefix(Mapping& keys, ClientPrefix& prefix) {
  keys.read("ipv4", prefix.ipv4, Integer{1, 32});
  keys.read("ipv6", prefix.ipv6, Integer{1, 128});
}

void read_ring(Mapping& keys, ring::Scheme& scheme) {
  keys.read("algorithm", scheme.algorithm, one_of<ring::Algorithm>(kAlgorithms));
  const auto vnodes = keys.read("vnodes", scheme.vnodes, Integer{1, kMaxPoints});
  const auto probes = keys.read("probes", scheme.probes, Integer{1, ring::kMaxProbes});
  for (const std::optional<Value>& value : {vnodes, probes}) {
    if (value && scheme.algorithm == ring::Algorithm::modulo) value->reject("has no effect with modulo; remove it");
  }
}

void read_passive(Mapping& keys, Passive& passive) {
  keys.read("connect_errors", passive.connect_errors, Integer{0, kMaxCount});
  keys.read("timeouts", passive.timeouts, Integer{0, kMaxCount});
  keys.read("duration", passive.duration, duration);
  keys.read("max_ejected", passive.max_ejected, share);
}

void read_flapping(Mapping& keys, Flapping& flapping) {
  keys.read("window", flapping.window, duration);
  keys.read("max_backoff", flapping.max_backoff, duration_or_off);
}

void read_drain(Mapping& keys, Drain& drain) {
  keys.read("deadline", drain.deadline, duration);
  keys.read("quiet", drain.quiet, duration_or_zero);
}

void read_timeouts(Mapping& keys, BackendTimeouts& timeouts) {
  keys.read("connect", timeouts.connect, duration);
  keys.read("response_head", timeouts.response_head, duration);
  keys.read("response_body", timeouts.response_body, duration);
}

void read_keepalive(Mapping& keys, Keepalive& keepalive) {
  keys.read("idle", keepalive.idle, duration);
  keys.read("max", keepalive.max, Integer{0, kMaxCount});
}

void read_budget(Mapping& keys, RetryBudget& budget) {
  keys.read("ratio", budget.ratio, share_or_zero);
  keys.read("burst", budget.burst, Integer{0, kMaxCount});
}

void read_retry(Mapping& keys, Retry& retry) {
  keys.read("connects", retry.connects, Integer{0, kMaxBackends});
  keys.read("requests", retry.requests, Integer{0, kMaxBackends});
  keys.read("budget", retry.budget, section(read_budget));
}

void check_strict(const Value& strict, const Pool& pool) {
  const KeySource random{{KeyPart::Kind::random}};
  if (pool.strict && std::ranges::count(pool.key, random) > 0) {
    strict.reject("a strict pool refuses traffic without a key, which contradicts the key source random");
  }
}

void check_points(const Value& where, const Pool& pool) {
  std::vector<ring::Node> nodes;
  nodes.reserve(pool.backends.size());
  for (const Backend& backend : pool.backends) nodes.push_back({backend.name, backend.weight});
  // A source of backends is of no use unless there is room for one.
  for (const Discovery& source : pool.discovery) nodes.push_back({source.host, source.each.weight});
  const uint64_t points = ring::count_points(pool.ring, nodes);
  if (points > kMaxPoints) {
    where.key().reject(fmt::format(
        "the ring would have {} points, and 16 million is the limit; lower ring.vnodes or the weights", points));
  }
}

// Whether every entry was valid.
bool read_backends(Mapping& keys, DeclaredPool& declared) {
  DeclaredBackends backends;
  const bool valid = keys.require("backends", backends, backend_list).has_value();
  declared.backends = std::move(backends.fixed);
  for (const DeclaredBackend& backend : declared.backends) declared.settings.backends.push_back(backend.settings);
  declared.settings.discovery = std::move(backends.discovery);
  return valid;
}

void read_keys(Mapping& keys, DeclaredPool& declared) {
  Pool& pool = declared.settings;
  pool.name = keys.value().key().text();
  const bool key_is_known = keys.read("key", pool.key, list_of(key_source)) || !keys.mentions("key");
  keys.read("client_prefix", pool.client_prefix, section(read_client_prefix));
  const auto scheme = keys.read("ring", pool.ring, section(read_ring));
  const auto strict = keys.read("strict", pool.strict, boolean);
  keys.read("when_all_down", pool.when_all_down, one_of<WhenAllDown>(kWhenAllDown));
  keys.read("protocol", pool.protocol, one_of<BackendProtocol>(kProtocols));
  keys.read("tls", pool.tls, client_tls);
  keys.read("proxy_protocol", pool.proxy_protocol, proxy_version);
  const auto health = keys.read("health", pool.health, health_check);
  declared.names_health = keys.mentions("health");
  if (health && health->is(Node::Kind::mapping) && !Mapping(*health).find("type")) declared.untyped_health = health;
  if (health && pool.health.type == Health::Type::grpc && pool.protocol != BackendProtocol::http2) {
    health->reject(R"(a gRPC check needs "protocol: http2" on its pool)");
  }
  keys.read("passive", pool.passive, section(read_passive));
  keys.read("timeouts", pool.timeouts, section(read_timeouts));
  keys.read("keepalive", pool.keepalive, section(read_keepalive));
  keys.read("max_moved", pool.max_moved, share_or_zero);
  keys.read("retry", pool.retry, section(read_retry));
  keys.read("flapping", pool.flapping, section(read_flapping));
  keys.read("drain", pool.drain, section(read_drain));
  const bool backends_are_known = read_backends(keys, declared);
  read_load_control(keys, pool, backends_are_known);
  declared.pin = read_pin(keys, pool, key_is_known);

  if (strict) check_strict(*strict, pool);
  if (pool.backends.size() + pool.discovery.size() > 0 && (scheme || !keys.mentions("ring"))) {
    check_points(scheme ? *scheme : *keys.find("backends"), pool);
  }
}

}  // namespace

std::optional<std::vector<DeclaredPool>> pool_list(const Value& value) {
  const auto values = named_values(value, "pool");
  if (!values) return std::nullopt;
  std::vector<DeclaredPool> pools;
  for (const Value& settings : *values) {
    const Value key = settings.key();
    if (name(key) && key.text().find('/') != std::string_view::npos) {
      key.expected("a pool name without \"/\"", "it separates POOL/BACKEND");
    }
    pools.push_back(*section(read_keys)(settings));
  }
  return pools;
}

}  // namespace ringway::config
