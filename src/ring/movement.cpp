// Measuring movement by placing the same sample of keys on both sides.
#include "ring/movement.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>
#include <unordered_map>

namespace ringway::ring {
namespace {

// The standard error of a share is at most 0.5 / sqrt(kSampleKeys): under 0.1 of a percentage point.
constexpr uint32_t kSampleKeys = 1 << 18;

using Move = std::pair<Index, Index>;

// For each backend of `before`, its index in `after`, or kNobody.
std::vector<Index> match_names(std::span<const Node> before, std::span<const Node> after) {
  std::unordered_map<std::string_view, Index> index_after;
  for (Index index = 0; index < after.size(); ++index) index_after.emplace(after[index].name, index);
  std::vector<Index> matches;
  for (const Node& node : before) {
    const auto match = index_after.find(node.name);
    matches.push_back(match == index_after.end() ? kNobody : match->second);
  }
  return matches;
}

Index owner_of_sample(const Placement& placement, uint32_t number) {
  std::array<char, 10> text;
  const std::string_view key(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr);
  return placement.owner(placement.hash(key));
}

std::vector<Move> sample_moves(const Side& before, const Side& after) {
  const std::vector<Index> same = match_names(before.nodes, after.nodes);
  std::vector<Move> moves;
  for (uint32_t number = 0; number < kSampleKeys; ++number) {
    const Index from = owner_of_sample(before.placement, number);
    const Index to = owner_of_sample(after.placement, number);
    const bool stayed = from == kNobody || to == kNobody ? from == to : same[from] == to;
    if (!stayed) moves.emplace_back(from, to);
  }
  return moves;
}

}  // namespace

std::vector<double> sample_shares(const Placement& placement, size_t backends) {
  std::vector<double> shares(backends);
  for (uint32_t number = 0; number < kSampleKeys; ++number) {
    if (const Index owner = owner_of_sample(placement, number); owner != kNobody) shares[owner] += 1.0 / kSampleKeys;
  }
  return shares;
}

Movement measure_movement(const Side& before, const Side& after) {
  std::vector<Move> moves = sample_moves(before, after);
  std::ranges::sort(moves);
  Movement movement{.moved = static_cast<double>(moves.size()) / kSampleKeys};
  auto& flows = movement.flows;
  for (const auto& [from, to] : moves) {
    if (flows.empty() || flows.back().from != from || flows.back().to != to) flows.push_back({from, to, 0});
    flows.back().share += 1.0 / kSampleKeys;  // exact, as the sample's size is a power of two
  }
  std::ranges::sort(flows, {}, [](const Flow& flow) { return std::tuple(-flow.share, flow.from, flow.to); });
  return movement;
}

}  // namespace ringway::ring
