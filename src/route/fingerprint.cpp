// Spelling out what decides placement, and hashing it.
#include "route/fingerprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ring/format.h"

namespace ringway::route {
namespace {

class Digest {
 public:
  // The length keeps "ab", "c" apart from "a", "bc".
  void add(std::string_view text) { text_ += fmt::format("{}:{}", text.size(), text); }
  void add(uint64_t number) { text_ += fmt::format("{};", number); }
  std::string hex() const { return fmt::format("{:016x}", ring::hash_key(text_)); }

 private:
  std::string text_;
};

bool uses_client_ip(const config::KeySource& source) {
  return std::ranges::count(source, config::KeyPart::Kind::client_ip, &config::KeyPart::kind) != 0;
}

void add_scheme(Digest& digest, const ring::Scheme& scheme) {
  digest.add(static_cast<uint64_t>(scheme.algorithm));
  if (scheme.algorithm == ring::Algorithm::ring) {
    digest.add(scheme.vnodes);
    digest.add(scheme.probes);
  }
  if (scheme.algorithm == ring::Algorithm::envoy) digest.add(scheme.min_size);
  if (scheme.algorithm == ring::Algorithm::maglev) digest.add(scheme.table_size);
}

void add_node(Digest& digest, ring::Algorithm algorithm, const ring::Node& node, ring::Index index) {
  using enum ring::Algorithm;
  digest.add(node.name);
  digest.add(ring::millionths(node.weight));
  // In these, the order of the list settles ties and rounding.
  if (algorithm == nginx || algorithm == envoy || algorithm == ketama) digest.add(index);
  if (algorithm == haproxy) digest.add(node.id);
  for (const int64_t token : std::set(node.tokens.begin(), node.tokens.end())) digest.add(static_cast<uint64_t>(token));
}

void add_discovery(Digest& digest, const config::Pool& pool) {
  std::vector<std::string> entries;
  entries.reserve(pool.discovery.size());
  for (const config::Discovery& entry : pool.discovery) {
    entries.push_back(
        fmt::format("{} {} {}", entry.to_string(), ring::millionths(entry.each.weight), entry.srv_weights));
  }
  std::ranges::sort(entries);
  for (const std::string& entry : entries) digest.add(entry);
}

}  // namespace

std::string fingerprint(const config::Pool& pool, std::span<const ring::Node> nodes) {
  Digest digest;
  for (const config::KeySource& source : pool.key) digest.add(config::to_string(source));
  if (std::ranges::any_of(pool.key, uses_client_ip)) {
    digest.add(pool.client_prefix.ipv4);
    digest.add(pool.client_prefix.ipv6);
  }
  add_scheme(digest, pool.ring);
  for (const ring::Index index : ring::in_name_order(nodes)) {
    if (pool.backends[index].source == 0) add_node(digest, pool.ring.algorithm, nodes[index], index);
  }
  add_discovery(digest, pool);
  return digest.hex();
}

std::string live_fingerprint(const std::string& configured, const Pool& pool, std::span<const ring::Node> nodes) {
  Digest digest;
  digest.add(configured);
  for (const ring::Index index : ring::in_name_order(nodes)) {
    const config::Backend& backend = pool.config->backends[index];
    if (backend.source != 0) {
      digest.add(backend.name);
      digest.add(ring::millionths(backend.weight));
      digest.add(backend.tier);
    }
    digest.add(pool.conditions[index].up ? "up" : "down");
    if (!pool.is_active(index)) digest.add(static_cast<uint64_t>(backend.state));
    const auto& target = (*pool.backends)[index].target;
    if (!target || backend.address.host.empty()) continue;
    for (const base::Endpoint& endpoint : target->endpoints) digest.add(endpoint.to_string());
  }
  return digest.hex();
}

}  // namespace ringway::route
