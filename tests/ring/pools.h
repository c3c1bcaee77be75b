// Seeded random pools for the ring's tests.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "ring/placement.h"

namespace ringway::ring {

using Random = std::mt19937_64;

constexpr Scheme kTextbook{.vnodes = 150, .probes = 1};
constexpr Scheme kModulo{.algorithm = Algorithm::modulo};
constexpr size_t kEveryone = 1'000'000;

inline std::vector<Node> equal_nodes(Random& random, size_t count) {
  std::vector<Node> nodes(count);
  for (Node& node : nodes) node.name = "app-" + std::to_string(random());
  return nodes;
}

inline std::vector<Node> weighted_nodes(Random& random, size_t count) {
  constexpr std::array kWeights{0.01, 0.5, 1.0, 1.0, 2.0, 3.7};
  std::vector<Node> nodes = equal_nodes(random, count);
  for (Node& node : nodes) node.weight = kWeights[random() % kWeights.size()];
  return nodes;
}

// From one point and one probe upwards, since small tables are where the edges lie.
inline Scheme random_ring(Random& random) {
  constexpr std::array<uint32_t, 5> kVnodes{1, 2, 7, 64, 512};
  constexpr std::array<uint32_t, 4> kProbes{1, 2, 8, kMaxProbes};
  return {.vnodes = kVnodes[random() % kVnodes.size()], .probes = kProbes[random() % kProbes.size()]};
}

inline std::vector<bool> random_subset(Random& random, size_t count, size_t chosen) {
  std::vector<bool> subset(count);
  std::fill_n(subset.begin(), chosen, true);
  std::shuffle(subset.begin(), subset.end(), random);
  return subset;
}

inline std::vector<std::string> names_of(const std::vector<Index>& indexes, const std::vector<Node>& nodes) {
  std::vector<std::string> names;
  names.reserve(indexes.size());
  for (const Index index : indexes) names.push_back(nodes.at(index).name);
  return names;
}

}  // namespace ringway::ring
