// Placing keys on a set of backends. Backends are known by their index in the list that the placement was built from.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/ip.h"

namespace ringway::ring {

// Fingerprints hold these numbers, so a new one goes last.
enum class Algorithm { ring, modulo, nginx, haproxy, envoy, ketama, tokens, maglev, rendezvous };
constexpr auto kAlgorithmNames = std::to_array<std::string_view>(
    {"ring", "modulo", "nginx", "haproxy", "envoy", "ketama", "tokens", "maglev", "rendezvous"});

struct Scheme {
  Algorithm algorithm = Algorithm::ring;
  uint32_t vnodes = 512;        // for ring
  uint32_t probes = 8;          // for ring
  uint32_t min_size = 1024;     // for envoy
  uint32_t table_size = 65537;  // for maglev; a prime

  bool operator==(const Scheme&) const = default;
};

constexpr uint32_t kMaxProbes = 32;
constexpr uint32_t kMaxEnvoySize = 8 * 1024 * 1024;
// HAProxy gives ids that are this far apart the same points.
constexpr uint32_t kHaproxyIdPeriod = 1 << 20;

struct Node {
  std::string name;
  double weight = 1;
  uint32_t id = 0;              // for haproxy
  std::vector<int64_t> tokens;  // for tokens

  bool operator==(const Node&) const = default;
};

using Index = uint32_t;
constexpr Index kNobody = std::numeric_limits<Index>::max();

// Immutable, so any number of threads may use one.
class Placement {
 public:
  explicit Placement(Algorithm algorithm) : algorithm_(algorithm) {}
  virtual ~Placement() = default;

  Algorithm algorithm() const { return algorithm_; }
  uint64_t hash(std::string_view key) const;
  uint64_t hash(const base::Ip& address) const;
  // kNobody when no backend is left.
  virtual Index owner(uint64_t hash) const = 0;
  // The first backend that `accept` takes, trying the owner and then its successors in order, or kNobody.
  // `accept` may be asked about a backend more than once and out of order. Does not allocate.
  // When the owner is refused, the answer is the backend that would own the key if all refused ones were unusable; for
  // envoy, ketama and maglev, whose tables would then change, that holds for most keys.
  virtual Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const = 0;
  // The owner and then its successors, all distinct, `most` in all at most. For short lists.
  std::vector<Index> preference(uint64_t hash, size_t most) const;
  // Each backend's exact share of all keys. Slow on a large ring.
  virtual std::vector<double> shares() const = 0;
  // The placement over just the backends marked usable, with indexes unchanged. A ring shares its points with it.
  // `usable` has an entry for every backend. One that is unusable here stays so.
  virtual std::shared_ptr<const Placement> restricted_to(const std::vector<bool>& usable) const = 0;

 private:
  Algorithm algorithm_;
};

// Whether a hash that one of them made means the same key to the other.
bool hash_alike(Algorithm a, Algorithm b);

// How many points `build` would give each backend, so that a caller can refuse a ring that is too large or that leaves
// one out. Empty for a scheme that is no ring.
std::vector<uint64_t> points_of_each(const Scheme& scheme, std::span<const Node> nodes);
uint64_t count_points(const Scheme& scheme, std::span<const Node> nodes);

// Names must be distinct, and a ring's probes from 1 to kMaxProbes.
std::shared_ptr<const Placement> build(const Scheme& scheme, std::span<const Node> nodes);

}  // namespace ringway::ring
