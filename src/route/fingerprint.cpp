// Spelling out what decides placement, and hashing it.
#include "route/fingerprint.h"

#include <fmt/core.h>

#include <algorithm>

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
  digest.add(static_cast<uint64_t>(pool.ring.algorithm));
  if (pool.ring.algorithm == ring::Algorithm::ring) {
    digest.add(pool.ring.vnodes);
    digest.add(pool.ring.probes);
  }
  for (const ring::Index index : ring::in_name_order(nodes)) {
    if (pool.backends[index].source != 0) continue;
    digest.add(nodes[index].name);
    digest.add(ring::millionths(nodes[index].weight));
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
