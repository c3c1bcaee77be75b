// Choosing a scheme, and the parts that all schemes share.
#include "ring/placement.h"

#include "ring/format.h"
#include "ring/schemes.h"

namespace ringway::ring {

uint64_t count_points(const Scheme& scheme, std::span<const Node> nodes) {
  if (scheme.algorithm == Algorithm::modulo) return 0;
  uint64_t points = 0;
  for (const Node& node : nodes) points += points_for(scheme.vnodes, node.weight);
  return points;
}

std::shared_ptr<const Placement> build(const Scheme& scheme, std::span<const Node> nodes) {
  return scheme.algorithm == Algorithm::modulo ? build_modulo(nodes) : build_ring(scheme, nodes);
}

std::vector<Index> preference_by_refusal(const Placement& placement, size_t backends, uint64_t hash, size_t most) {
  std::vector<Index> order;
  std::vector<bool> taken(backends);
  while (order.size() < most) {
    const Index next = placement.find(hash, [&](Index backend) { return !taken[backend]; });
    if (next == kNobody) break;
    taken[next] = true;
    order.push_back(next);
  }
  return order;
}

}  // namespace ringway::ring
