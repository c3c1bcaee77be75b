// The default scheme: names become points, keys become probes, and the shortest walk wins.
#include <array>
#include <numeric>
#include <stdexcept>

#include "ring/format.h"
#include "ring/schemes.h"
#include "ring/shares.h"
#include "ring/walk.h"

namespace ringway::ring {
namespace {

constexpr size_t kLongList = 64;

class Ring final : public Placement {
 public:
  Ring(Walk walk, std::vector<Index> index_of_rank, uint32_t probes)
      : walk_(std::move(walk)), index_of_rank_(std::move(index_of_rank)), probes_(probes) {}

  uint64_t hash(std::string_view key) const override { return hash_key(key); }

  Index owner(uint64_t hash) const override {
    return nearest(hash, [](Rank) { return true; });
  }

  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override {
    return nearest(hash, [&](Rank backend) { return accept(index_of_rank_[backend]); });
  }

  std::vector<Index> preference(uint64_t hash, size_t most) const override {
    // Each refusal walks past all earlier choices again, so a long list is cheaper to sort.
    if (most < kLongList) return preference_by_refusal(*this, index_of_rank_.size(), hash, most);
    ProbeBuffer buffer;
    std::vector<Index> order;
    for (const Rank backend : walk_.all_by_distance(probes_of(hash, buffer))) {
      if (order.size() < most) order.push_back(index_of_rank_[backend]);
    }
    return order;
  }

  std::vector<double> shares() const override {
    const std::vector<double> by_rank = shares_by_rank(walk_, probes_);
    std::vector<double> by_index(by_rank.size());
    for (Rank backend = 0; backend < by_rank.size(); ++backend) by_index[index_of_rank_[backend]] = by_rank[backend];
    return by_index;
  }

  std::shared_ptr<const Placement> restricted_to(const std::vector<bool>& usable) const override {
    std::vector<Rank> left = walk_.usable();
    std::erase_if(left, [&](Rank backend) { return !usable.at(index_of_rank_[backend]); });
    return std::make_shared<Ring>(Walk(walk_.circle(), std::move(left)), index_of_rank_, probes_);
  }

 private:
  using ProbeBuffer = std::array<Position, kMaxProbes>;

  Walk::Probes probes_of(uint64_t hash, ProbeBuffer& buffer) const {
    for (size_t i = 0; i < probes_; ++i) buffer[i] = position_of(hash, i);
    return {buffer.data(), probes_};
  }

  template <class Predicate>
  Index nearest(uint64_t hash, const Predicate& accept) const {
    ProbeBuffer buffer;
    const Rank backend = walk_.nearest(probes_of(hash, buffer), accept);
    return backend == kNoRank ? kNobody : index_of_rank_[backend];
  }

  Walk walk_;
  std::vector<Index> index_of_rank_;
  uint32_t probes_;
};

std::vector<Position> positions_of(const Node& node, uint32_t vnodes) {
  const uint64_t hash = hash_name(node.name);
  std::vector<Position> positions(points_for(vnodes, node.weight));
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = position_of(hash, i);
  return positions;
}

}  // namespace

std::shared_ptr<const Placement> build_ring(const Scheme& scheme, std::span<const Node> nodes) {
  if (scheme.probes < 1 || scheme.probes > kMaxProbes) throw std::invalid_argument("probes is out of range");
  std::vector<Index> index_of_rank = in_name_order(nodes);
  std::vector<std::vector<Position>> positions;
  positions.reserve(nodes.size());
  for (const Index index : index_of_rank) positions.push_back(positions_of(nodes[index], scheme.vnodes));
  std::vector<Rank> everyone(nodes.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  Walk walk(std::make_shared<Circle>(std::move(positions)), std::move(everyone));
  return std::make_shared<Ring>(std::move(walk), std::move(index_of_rank), scheme.probes);
}

}  // namespace ringway::ring
