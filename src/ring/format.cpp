// The arithmetic of the stored format.
#include "ring/format.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ringway::ring {
namespace {

constexpr uint64_t kMillion = 1'000'000;
// Not the keys' seed, or a key that spells a backend's name would land exactly on its points.
constexpr uint64_t kNameSeed = 1;

}  // namespace

uint64_t hash_key(std::string_view key) { return XXH3_64bits(key.data(), key.size()); }

uint64_t hash_name(std::string_view name) { return XXH3_64bits_withSeed(name.data(), name.size(), kNameSeed); }

uint64_t millionths(double weight) { return std::max(1LL, std::llround(weight * kMillion)); }

uint64_t points_for(uint32_t vnodes, double weight) {
  return std::max<uint64_t>(1, (vnodes * millionths(weight) + kMillion / 2) / kMillion);
}

double total_weight(std::span<const Node> nodes) {
  return std::accumulate(nodes.begin(), nodes.end(), 0.0,
                         [](double sum, const Node& node) { return sum + node.weight; });
}

std::vector<Index> in_name_order(std::span<const Node> nodes) {
  std::vector<Index> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index a, Index b) { return nodes[a].name < nodes[b].name; });
  return order;
}

}  // namespace ringway::ring
