// The baseline scheme: a key's hash modulo the usable backends' slots. Nearly every key moves when those change.
#include <algorithm>
#include <numeric>

#include "ring/format.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

struct Member {
  Index index;
  uint64_t weight;  // in millionths
};

// Weights laid end to end and cut into the largest slots that divide them all.
struct Line {
  uint64_t length = 0;
  uint64_t slot = 0;

  void add(uint64_t weight) {
    length += weight;
    if (weight != slot) slot = std::gcd(slot, weight);
  }

  uint64_t offset_of(uint64_t hash) const { return hash % (length / slot) * slot; }
};

class Modulo final : public Placement {
 public:
  Modulo(std::vector<Member> usable, size_t backends)
      : Placement(Algorithm::modulo), usable_(std::move(usable)), backends_(backends) {
    for (const Member& member : usable_) {
      line_.add(member.weight);
      ends_.push_back(line_.length);
    }
  }

  Index owner(uint64_t hash) const override {
    if (usable_.empty()) return kNobody;
    return usable_[std::ranges::upper_bound(ends_, line_.offset_of(hash)) - ends_.begin()].index;
  }

  // An accepted owner keeps its key, although dropping any other backend for good would probably move it.
  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override {
    const Index first = owner(hash);
    return first == kNobody || accept(first) ? first : owner_among(hash, accept);
  }

  std::vector<double> shares() const override {
    std::vector<double> shares(backends_);
    for (const Member& member : usable_) {
      shares[member.index] = static_cast<double>(member.weight) / static_cast<double>(line_.length);
    }
    return shares;
  }

  std::shared_ptr<const Placement> restricted_to(const std::vector<bool>& usable) const override {
    std::vector<Member> left = usable_;
    std::erase_if(left, [&](const Member& member) { return !usable.at(member.index); });
    return std::make_shared<Modulo>(std::move(left), backends_);
  }

 private:
  Index owner_among(uint64_t hash, base::FunctionRef<bool(Index)> accept) const {
    Line line;
    for (const Member& member : usable_) {
      if (accept(member.index)) line.add(member.weight);
    }
    if (line.length == 0) return kNobody;
    uint64_t offset = line.offset_of(hash);
    Index chosen = kNobody;
    for (const Member& member : usable_) {
      if (!accept(member.index)) continue;
      chosen = member.index;
      if (offset < member.weight) break;
      offset -= member.weight;
    }
    return chosen;
  }

  std::vector<Member> usable_;  // in name order
  std::vector<uint64_t> ends_;  // where each one's stretch of the line ends
  Line line_;
  size_t backends_;
};

}  // namespace

std::shared_ptr<const Placement> build_modulo(const Scheme& /*scheme*/, Nodes nodes) {
  std::vector<Member> members;
  for (const Index index : in_name_order(nodes)) members.push_back({index, millionths(nodes[index].weight)});
  return std::make_shared<Modulo>(std::move(members), nodes.size());
}

}  // namespace ringway::ring
