// The placement of Envoy's `ring_hash`. Its arithmetic is in doubles, and the order of the steps matters.
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ring/format.h"
#include "ring/on_circle.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

Built build_once(const Scheme& scheme, Nodes nodes) {
  const Counts counts = count_envoy(scheme, nodes);
  Positions<uint64_t> positions(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (uint64_t point = 0; point < counts[index]; ++point) {
      positions[index].push_back(hash_envoy(nodes[index].name + '_' + std::to_string(point)));
    }
  }
  return place_on_circle(Algorithm::envoy, std::move(positions));
}

}  // namespace

uint64_t hash_envoy(std::string_view key) { return XXH64(key.data(), key.size(), 0); }

Counts count_envoy(const Scheme& scheme, Nodes nodes) {
  if (nodes.empty()) return {};
  const double total = total_weight(nodes);
  const double least = std::ranges::min_element(nodes, {}, &Node::weight)->weight / total;
  const double size = std::min<double>(std::ceil(least * scheme.min_size) / least, kMaxEnvoySize);
  double target = 0;
  double made = 0;
  return count_each(nodes, [&](const Node& node) {
    target += size * (node.weight / total);
    const double before = std::exchange(made, std::ceil(target));
    return made - before;
  });
}

Built build_envoy(const Scheme& scheme, Nodes nodes) { return rebuilt_on_change(build_once, scheme, nodes); }

}  // namespace ringway::ring
