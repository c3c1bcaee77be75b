// The keys of a pool, and the rules between them.
#include "config/pools.h"

#include <algorithm>
#include <array>

#include "config/bounds.h"
#include "config/header_edits.h"
#include "config/health.h"
#include "config/keys.h"
#include "config/load_control.h"
#include "config/mapping.h"
#include "config/pin.h"
#include "config/scalars.h"
#include "config/scheme.h"
#include "config/tls.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 2> kWhenAllDown{"fail", "try_owner"};

constexpr std::array<std::string_view, 2> kProtocols{"http1", "http2"};
constexpr std::array<std::string_view, 2> kProxyVersions{"v1", "v2"};

// Returns nothing for "off" too, which is the default.
std::optional<ProxyProtocol> proxy_version(const Value& value) {
  return value.is_off() ? std::nullopt : one_of<ProxyProtocol>(kProxyVersions)(value);
}

struct DeclaredPrefix {
  std::optional<unsigned> ipv4;
  std::optional<unsigned> ipv6;
};

void read_prefix(Mapping& keys, DeclaredPrefix& prefix) {
  keys.read("ipv4", prefix.ipv4, Integer{1, 32});
  keys.read("ipv6", prefix.ipv6, Integer{1, 128});
}

void read_client_prefix(Mapping& keys, Pool& pool) {
  DeclaredPrefix given;
  keys.read("client_prefix", given, section(read_prefix));
  ClientPrefix& prefix = pool.client_prefix;
  // Other programs key on the whole address.
  const bool is_own_scheme = ring::hash_alike(pool.ring.algorithm, ring::Algorithm::ring);
  prefix = {given.ipv4.value_or(prefix.ipv4), given.ipv6.value_or(is_own_scheme ? prefix.ipv6 : 128)};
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

// Whether every entry was valid. `scheme` is where to report a problem of the whole ring; none if that is not known.
bool read_backends(Mapping& keys, DeclaredPool& declared, const std::optional<Value>& scheme) {
  DeclaredBackends backends;
  const bool valid = keys.require("backends", backends, backend_list).has_value();
  if (scheme) fit_to_scheme(declared.settings.ring, backends, valid, *scheme);
  declared.backends = std::move(backends.fixed);
  for (const DeclaredBackend& backend : declared.backends) declared.settings.backends.push_back(backend.settings);
  for (const DeclaredSource& source : backends.discovery) declared.settings.discovery.push_back(source.settings);
  return valid;
}

void read_keys(Mapping& keys, DeclaredPool& declared) {
  Pool& pool = declared.settings;
  pool.name = keys.value().key().text();
  const bool key_is_known = keys.read("key", pool.key, list_of(key_source)) || !keys.mentions("key");
  const auto scheme = keys.read("ring", pool.ring, ring_scheme);
  read_client_prefix(keys, pool);
  keys.read("preference_header", pool.preference_header, preference_header);
  const auto strict = keys.read("strict", pool.strict, boolean);
  keys.read("when_all_down", pool.when_all_down, one_of<WhenAllDown>(kWhenAllDown));
  keys.read("protocol", pool.protocol, one_of<BackendProtocol>(kProtocols));
  keys.read("tls", pool.tls, client_tls);
  keys.read("proxy_protocol", pool.proxy_protocol, proxy_version);
  const auto health = keys.read("health", pool.health, health_check);
  declared.mentions_health = keys.mentions("health");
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
  const bool backends_are_known = read_backends(keys, declared, keys.mentions("ring") ? scheme : keys.find("backends"));
  read_load_control(keys, pool, backends_are_known);
  declared.pin = read_pin(keys, pool, key_is_known);

  if (strict) check_strict(*strict, pool);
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
