// What each scheme costs: balance, movement, time and memory.
#include <fmt/core.h>

#include <chrono>

#include "heap.h"
#include "ring/format.h"
#include "ring/ramp.h"
#include "tables.h"
#include "trial.h"

namespace ringway::bench {
namespace {

using ring::Algorithm;
using ring::Index;

constexpr std::array<size_t, 3> kSizes{10, 100, 1000};
constexpr size_t kSets = 10;
constexpr size_t kTokensEach = 256;
constexpr size_t kLookupRounds = 31;

std::string_view name_of(Algorithm algorithm) { return ring::kAlgorithmNames[static_cast<size_t>(algorithm)]; }

double nanoseconds(base::FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

template <class Inputs, class Lookup>
double nanoseconds_each(const Inputs& inputs, const Lookup& lookup) {
  [[maybe_unused]] volatile Index answer = 0;  // so that no lookup is optimised away
  const auto pass = [&] {
    for (const auto& input : inputs) answer = lookup(input);
  };
  return nanoseconds(pass) / static_cast<double>(inputs.size());
}

double lookup_nanoseconds(const auto& table) {
  return nanoseconds_each(keys(), [&](std::string_view key) { return table.owner(table.hash(key)); });
}

struct Costs {
  Figure busiest, idlest, join, leave, lookup_ns, build_ns, bytes;
};

void add_trial(Costs& costs, const ring::Scheme& scheme, size_t size, size_t seed) {
  const std::vector<ring::Node> grown = pool(seed, size + 1, scheme.algorithm == Algorithm::tokens ? kTokensEach : 0);
  const Nodes nodes(grown.data(), size);
  std::vector<ring::Node> shrunk(nodes.begin(), nodes.end());
  shrunk.erase(shrunk.begin() + static_cast<ptrdiff_t>(seed * size / kSets));

  std::shared_ptr<const ring::Placement> placement;
  const size_t heap_before = heap_bytes();
  const double build_ns = nanoseconds([&] { placement = build(scheme, nodes); });
  costs.bytes.add(static_cast<double>(heap_bytes() - heap_before));
  costs.build_ns.add(build_ns);

  const auto [least, most] = std::ranges::minmax(placement->shares());
  costs.busiest.add(most * static_cast<double>(size));
  costs.idlest.add(least * static_cast<double>(size));
  const std::vector<Index> before = owners(*placement);
  costs.lookup_ns.add(lookup_nanoseconds(*placement));
  costs.join.add(ring::measure_movement(nodes, before, grown, owners(*build(scheme, grown))).moved);
  costs.leave.add(ring::measure_movement(nodes, before, shrunk, owners(*build(scheme, shrunk))).moved);
}

// The ring as textbooks give it: one position for a key, and a binary search of the sorted points.
class TextbookRing {
 public:
  explicit TextbookRing(Nodes nodes) {
    std::vector<std::pair<uint32_t, Index>> points;
    for (Index index = 0; index < nodes.size(); ++index) {
      const uint64_t name = ring::hash_name(nodes[index].name);
      for (uint32_t i = 0; i < kTextbook.vnodes; ++i) points.emplace_back(ring::position_of(name, i), index);
    }
    std::ranges::sort(points);
    for (const auto& [position, index] : points) {
      positions_.push_back(position);
      owners_.push_back(index);
    }
  }

  static uint64_t hash(std::string_view key) { return ring::hash_key(key); }

  Index owner(uint64_t hash) const {
    const auto next = std::ranges::lower_bound(positions_, static_cast<uint32_t>(hash));
    return owners_[next == positions_.end() ? 0 : next - positions_.begin()];
  }

 private:
  std::vector<uint32_t> positions_;
  std::vector<Index> owners_;
};

void print_lookup_row(std::string_view name, const auto& table) {
  std::vector<uint64_t> hashes;
  for (const std::string& key : keys()) hashes.push_back(table.hash(key));
  Figure bare;
  Figure whole;
  for (size_t round = 0; round < kLookupRounds; ++round) {
    bare.add(nanoseconds_each(hashes, [&](uint64_t hash) { return table.owner(hash); }));
    whole.add(lookup_nanoseconds(table));
  }
  fmt::print("| {} | {:.1f} ns | {:.1f} ns |\n", name, whole.median(), bare.median());
}

// Counts of keys, over all the trials.
struct Strays {
  double failed = 0, retried_to_heir = 0, between_survivors = 0, moved_twice = 0;
};

void add_failure(Strays& strays, const ring::Placement& whole, size_t size, Index failed) {
  std::vector<bool> usable(size, true);
  usable[failed] = false;
  const std::vector<Index> before = owners(whole);
  const std::vector<Index> after = owners(*whole.restricted_to(usable));
  for (size_t key = 0; key < kKeys; ++key) {
    if (before[key] == failed) {
      ++strays.failed;
      strays.retried_to_heir += whole.preference(whole.hash(keys()[key]), 2)[1] == after[key];
    } else {
      strays.between_survivors += before[key] != after[key];
    }
  }
}

void add_slow_start(Strays& strays, const ring::Placement& whole, const ring::Scheme& scheme, Nodes grown) {
  const base::Time now{};
  std::vector<ring::Ramp> ramps(grown.size());
  ramps.back() = {now, now + std::chrono::seconds(1)};
  const auto settled = build(scheme, grown);
  const std::vector<Index> before = owners(whole);
  const std::vector<Index> during = owners(*with_ramps(settled, ramps, now));
  const std::vector<Index> after = owners(*settled);
  for (size_t key = 0; key < kKeys; ++key)
    strays.moved_twice += during[key] != before[key] && during[key] != after[key];
}

}  // namespace

void print_schemes() {
  fmt::print("## Schemes\n\n{} keys; means over {} sets of names, and medians for times.\n\n", kKeys, kSets);
  fmt::print(
      "| Backends | Scheme | Busiest | Idlest | Join moves | Leave moves | Lookup, ns | Build, ms | Memory, KiB |\n");
  fmt::print("|--:|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const size_t size : kSizes) {
    const auto backends = static_cast<double>(size);
    fmt::print("| **{}** | *ideal* | 1 | 1 | {:.2f}% | {:.2f}% | | | |\n", size, 100 / (backends + 1), 100 / backends);
    for (size_t number = 0; number < ring::kAlgorithmNames.size(); ++number) {
      const ring::Scheme scheme{.algorithm = static_cast<Algorithm>(number)};
      Costs costs;
      for (size_t seed = 0; seed < kSets; ++seed) add_trial(costs, scheme, size, seed);
      fmt::print("| {} | `{}` | {:.3f} | {:.3f} | {:.2f}% | {:.2f}% | {:.0f} | {:.3f} | {:.1f} |\n", size,
                 name_of(scheme.algorithm), costs.busiest.mean(), costs.idlest.mean(), 100 * costs.join.mean(),
                 100 * costs.leave.mean(), costs.lookup_ns.median(), costs.build_ns.median() / 1e6,
                 costs.bytes.mean() / 1024);
    }
  }
}

void print_lookup() {
  const std::vector<ring::Node> nodes = pool(0, 100);
  fmt::print("\n## Lookup\n\n| At 100 backends | With hashing the key | Without |\n|---|--:|--:|\n");
  print_lookup_row("The default ring", *build({}, nodes));
  print_lookup_row("A textbook ring: 150 vnodes, binary search", TextbookRing(nodes));
}

void print_rebuilt() {
  fmt::print("\n## Schemes that rebuild\n\n");
  fmt::print(
      "| Scheme | Backends | Moved between survivors | Retries that reach the heir | Moved twice by slow start |\n");
  fmt::print("|---|--:|--:|--:|--:|\n");
  for (const Algorithm algorithm : {Algorithm::envoy, Algorithm::ketama, Algorithm::maglev}) {
    const ring::Scheme scheme{.algorithm = algorithm};
    for (const size_t size : kSizes) {
      Strays strays;
      for (size_t seed = 0; seed < kSets; ++seed) {
        const auto whole = build(scheme, pool(seed, size));
        add_failure(strays, *whole, size, static_cast<Index>(seed * size / kSets));
        add_slow_start(strays, *whole, scheme, pool(seed, size + 1));
      }
      fmt::print("| `{}` | {} | {:.2f}% | {:.1f}% | {:.2f}% |\n", name_of(algorithm), size,
                 100 * strays.between_survivors / (kKeys * kSets), 100 * strays.retried_to_heir / strays.failed,
                 100 * strays.moved_twice / (kKeys * kSets));
    }
  }
}

}  // namespace ringway::bench
