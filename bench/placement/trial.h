// Seeded pools and what a change to one does to a set of keys. The tests of the ring's claims use these too.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "ring/movement.h"

namespace ringway::bench {

constexpr size_t kKeys = 100'000;
constexpr ring::Scheme kTextbook{.vnodes = 150, .probes = 1};
constexpr ring::Scheme kModulo{.algorithm = ring::Algorithm::modulo};

using Nodes = std::span<const ring::Node>;

// A change in a pool's size, with the shares of keys that moved in the published experiment.
struct Remap {
  size_t from, to;
  double modulo, ring;

  double ideal() const { return 1 / static_cast<double>(std::max(from, to)); }
};
constexpr auto kPublishedRemaps = std::to_array<Remap>(
    {{3, 4, 0.7529, 0.2071}, {4, 5, 0.7963, 0.2078}, {5, 4, 0.7963, 0.2078}, {10, 11, 0.9101, 0.0858}});

// The values that one figure took over several trials.
class Figure {
 public:
  void add(double value) { values_.insert(std::ranges::upper_bound(values_, value), value); }
  double mean() const { return std::reduce(values_.begin(), values_.end()) / static_cast<double>(values_.size()); }
  double median() const { return values_[values_.size() / 2]; }
  double least() const { return values_.front(); }
  double most() const { return values_.back(); }

 private:
  std::vector<double> values_;  // sorted
};

inline const std::vector<std::string>& keys() {
  static const auto all = [] {
    std::vector<std::string> made(kKeys);
    for (size_t i = 0; i < kKeys; ++i) made[i] = "user-" + std::to_string(i);
    return made;
  }();
  return all;
}

// Equal backends. A seed's smaller pools are the beginnings of its larger ones.
inline std::vector<ring::Node> pool(uint64_t seed, size_t size, size_t tokens_each = 0) {
  std::mt19937_64 random(seed);
  std::vector<ring::Node> nodes(size);
  for (uint32_t id = 0; ring::Node & node : nodes) {
    node = {.name = "app-" + std::to_string(random()) + ":80", .id = ++id};
    for (size_t i = 0; i < tokens_each; ++i) node.tokens.push_back(static_cast<int64_t>(random()));
  }
  return nodes;
}

inline std::vector<ring::Index> owners(const ring::Placement& placement) {
  std::vector<ring::Index> all;
  all.reserve(kKeys);
  for (const std::string& key : keys()) all.push_back(placement.owner(placement.hash(key)));
  return all;
}

inline double moved(const ring::Scheme& scheme, Nodes before, Nodes after) {
  return ring::measure_movement(before, owners(*build(scheme, before)), after, owners(*build(scheme, after))).moved;
}

inline Figure remapped(const ring::Scheme& scheme, const Remap& remap, size_t sets) {
  Figure figure;
  for (size_t seed = 0; seed < sets; ++seed) figure.add(moved(scheme, pool(seed, remap.from), pool(seed, remap.to)));
  return figure;
}

// The standard deviation of the backends' shares, over their mean.
inline Figure deviation(const ring::Scheme& scheme, size_t size, size_t sets) {
  Figure figure;
  for (size_t seed = 0; seed < sets; ++seed) {
    Figure squares;
    for (const double share : build(scheme, pool(seed, size))->shares()) {
      squares.add(std::pow(share * static_cast<double>(size) - 1, 2));
    }
    figure.add(std::sqrt(squares.mean()));
  }
  return figure;
}

// The share of a backend of weight 2, over the mean share of three of weight 1.
inline Figure double_weight(const ring::Scheme& scheme, size_t sets) {
  Figure figure;
  for (size_t seed = 0; seed < sets; ++seed) {
    std::vector<ring::Node> nodes = pool(seed, 4);
    nodes[0].weight = 2;
    const double share = build(scheme, nodes)->shares()[0];
    figure.add(share / ((1 - share) / 3));
  }
  return figure;
}

// How many of the keys have a preference list of three that names three distinct backends, out of five.
inline size_t distinct_triples(const ring::Scheme& scheme) {
  const auto placement = build(scheme, pool(0, 5));
  return std::ranges::count_if(keys(), [&](const std::string& key) {
    const std::vector<ring::Index> list = placement->preference(placement->hash(key), 3);
    return list.size() == 3 && list[0] != list[1] && list[0] != list[2] && list[1] != list[2];
  });
}

}  // namespace ringway::bench
