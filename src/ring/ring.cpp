// The default scheme: names become points, keys become probes, and the shortest walk wins.
#include <stdexcept>

#include "ring/format.h"
#include "ring/on_circle.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

struct MixedProbes {
  using Buffer = std::array<uint32_t, kMaxProbes>;

  uint32_t count() const { return probes; }
  static uint32_t at(uint64_t hash, uint32_t i) { return position_of(hash, i); }

  uint32_t probes;
};

std::vector<uint32_t> positions_of(const Node& node, uint32_t vnodes) {
  const uint64_t hash = hash_name(node.name);
  std::vector<uint32_t> positions(points_for(vnodes, node.weight));
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = position_of(hash, i);
  return positions;
}

}  // namespace

Counts count_ring(const Scheme& scheme, Nodes nodes) {
  return count_each(nodes, [&](const Node& node) { return points_for(scheme.vnodes, node.weight); });
}

Built build_ring(const Scheme& scheme, Nodes nodes) {
  if (scheme.probes < 1 || scheme.probes > kMaxProbes) throw std::invalid_argument("probes is out of range");
  std::vector<Index> index_of_rank = in_name_order(nodes);
  Positions<uint32_t> positions;
  for (const Index index : index_of_rank) positions.push_back(positions_of(nodes[index], scheme.vnodes));
  return std::make_shared<OnCircle<uint32_t, MixedProbes>>(Algorithm::ring, Walk(std::move(positions)),
                                                           std::move(index_of_rank), MixedProbes{scheme.probes});
}

}  // namespace ringway::ring
