// Measuring movement by placing the same sample of keys on both sides.
#include "ring/movement.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>
#include <unordered_map>

namespace ringway::ring {
namespace {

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

double share_of(size_t part, size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

std::vector<Index> sample_owners(const Placement& placement, uint32_t draw) {
  std::vector<Index> owners(kSampleKeys);
  for (uint32_t i = 0; i < kSampleKeys; ++i) owners[i] = owner_of_sample(placement, draw * kSampleKeys + i);
  return owners;
}

std::vector<double> shares_among(std::span<const Index> owners, size_t backends) {
  std::vector<double> shares(backends);
  for (const Index owner : owners) {
    if (owner != kNobody) ++shares[owner];
  }
  for (double& share : shares) share /= static_cast<double>(std::max<size_t>(owners.size(), 1));
  return shares;
}

std::vector<double> sample_shares(const Placement& placement, size_t backends) {
  return shares_among(sample_owners(placement), backends);
}

Movement measure_movement(const Side& before, const Side& after) {
  return measure_movement(before.nodes, sample_owners(before.placement), after.nodes, sample_owners(after.placement));
}

Movement measure_movement(std::span<const Node> before, std::span<const Index> owners_before,
                          std::span<const Node> after, std::span<const Index> owners_after) {
  const std::vector<Index> same = match_names(before, after);
  const size_t keys = owners_before.size();
  std::vector<Move> moves;
  for (size_t key = 0; key < keys; ++key) {
    const Index from = owners_before[key];
    const Index to = owners_after[key];
    const bool stayed = from == kNobody || to == kNobody ? from == to : same[from] == to;
    if (!stayed) moves.emplace_back(from, to);
  }
  std::ranges::sort(moves);

  Movement movement{.moved = share_of(moves.size(), keys)};
  for (auto first = moves.begin(); first != moves.end();) {
    const auto end = std::upper_bound(first, moves.end(), *first);
    movement.flows.push_back({first->first, first->second, share_of(end - first, keys)});
    first = end;
  }
  std::ranges::sort(movement.flows, {}, [](const Flow& flow) { return std::tuple(-flow.share, flow.from, flow.to); });
  return movement;
}

}  // namespace ringway::ring
