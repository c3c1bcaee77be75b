// Placing keys on a set of backends. Backends are known by their index in the list that the placement was built from.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace ringway::ring {

enum class Algorithm { ring, modulo };

struct Scheme {
  Algorithm algorithm = Algorithm::ring;
  uint32_t vnodes = 512;
  uint32_t probes = 8;

  bool operator==(const Scheme&) const = default;
};

constexpr uint32_t kMaxProbes = 32;

struct Node {
  std::string name;
  double weight = 1;

  bool operator==(const Node&) const = default;
};

using Index = uint32_t;
constexpr Index kNobody = std::numeric_limits<Index>::max();

// Immutable, so any number of threads may use one.
class Placement {
 public:
  virtual ~Placement() = default;

  virtual uint64_t hash(std::string_view key) const = 0;
  // kNobody when no backend is left.
  virtual Index owner(uint64_t hash) const = 0;
  // The first backend that `accept` takes, trying the owner and then its successors in order, or kNobody.
  // `accept` may be asked about a backend more than once and out of order. Does not allocate.
  // When the owner is refused, the answer is the backend that would own the key if all refused ones were unusable.
  virtual Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const = 0;
  // The owner and then its successors, all distinct, `most` in all at most.
  virtual std::vector<Index> preference(uint64_t hash, size_t most) const = 0;
  // Each backend's exact share of all keys. Slow on a large ring.
  virtual std::vector<double> shares() const = 0;
  // The placement over just the backends marked usable, with indexes unchanged. A ring shares its points with it.
  // `usable` has an entry for every backend. One that is unusable here stays so.
  virtual std::shared_ptr<const Placement> restricted_to(const std::vector<bool>& usable) const = 0;
};

// How many points `build` would make, so that a caller can refuse a ring that is too large.
uint64_t count_points(const Scheme& scheme, std::span<const Node> nodes);

// Names must be distinct, and a ring's probes from 1 to kMaxProbes.
std::shared_ptr<const Placement> build(const Scheme& scheme, std::span<const Node> nodes);

}  // namespace ringway::ring
