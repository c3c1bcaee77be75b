// Weighted highest random weight: every backend makes a draw for the key, and the best draw wins.
#include <algorithm>
#include <cmath>

#include "ring/format.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

struct Member {
  uint64_t seed;
  double weight;
  Index index;
  Index rank;  // of its name
};

class Rendezvous final : public Placement {
 public:
  Rendezvous(std::vector<Member> members, size_t backends)
      : Placement(Algorithm::rendezvous), members_(std::move(members)), backends_(backends) {}

  Index owner(uint64_t hash) const override {
    return winner(hash, [](Index) { return true; });
  }
  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override { return winner(hash, accept); }

  std::vector<double> shares() const override {
    double total = 0;
    for (const Member& member : members_) total += member.weight;
    std::vector<double> shares(backends_);
    for (const Member& member : members_) shares[member.index] = member.weight / total;
    return shares;
  }

  Built restricted_to(const std::vector<bool>& usable) const override {
    std::vector<Member> left = members_;
    std::erase_if(left, [&](const Member& member) { return !usable.at(member.index); });
    return std::make_shared<Rendezvous>(std::move(left), backends_);
  }

 private:
  // The least of -ln(draw) / weight wins. The heaviest come first, so a draw that is no higher than an earlier one
  // cannot win, and few logarithms are taken.
  template <class Predicate>
  Index winner(uint64_t hash, const Predicate& accept) const {
    Index best = kNobody;
    int64_t highest_draw = -1;
    double least = INFINITY;
    for (const Member& member : members_) {
      const int64_t draw = position_of(hash, member.seed);
      if (draw <= highest_draw || !accept(member.index)) continue;
      highest_draw = draw;
      const double score = -std::log((static_cast<double>(draw) + 0.5) / 0x1p32) / member.weight;
      if (score >= least) continue;
      least = score;
      best = member.index;
    }
    return best;
  }

  std::vector<Member> members_;  // the heaviest first, and then by name
  size_t backends_;
};

}  // namespace

Built build_rendezvous(const Scheme& /*scheme*/, Nodes nodes) {
  std::vector<Member> members;
  members.reserve(nodes.size());
  for (const Index index : in_name_order(nodes)) {
    members.push_back({hash_name(nodes[index].name), nodes[index].weight, index, static_cast<Index>(members.size())});
  }
  std::ranges::sort(members, {}, [](const Member& member) { return std::pair(-member.weight, member.rank); });
  return std::make_shared<Rendezvous>(std::move(members), nodes.size());
}

}  // namespace ringway::ring
