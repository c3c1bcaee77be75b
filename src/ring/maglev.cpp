// The placement of Envoy's `maglev`: a table whose slots the backends claim in turns, each in an order of its own.
#include <xxhash.h>

#include <algorithm>
#include <boost/integer/mod_inverse.hpp>
#include <cmath>
#include <queue>

#include "ring/format.h"
#include "ring/movement.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

// It wants the slots `offset`, `offset + skip` and so on, modulo the table's size.
struct Member {
  Index index;
  double weight;
  uint64_t offset;
  uint64_t skip;
  uint64_t inverse_of_skip;
};

// The first round after `round` in which `round * share` has reached `target`.
uint64_t next_round(uint64_t round, double share, double target) {
  // Division may round otherwise than the product that decides, so this starts a little short.
  round = std::max(round + 1, static_cast<uint64_t>(std::max(target / share - 1, 0.0)));
  while (static_cast<double>(round) * share < target) ++round;
  return round;
}

// The heaviest claim a slot in every round, and one of half their weight in every other. Within a round, names decide.
std::vector<Index> claim_slots(const std::vector<Member>& members, uint64_t size) {
  if (members.empty()) return {};
  double total = 0;
  for (const Member& member : members) total += member.weight;
  const double heaviest = std::ranges::max(members, {}, &Member::weight).weight / total;
  using Turn = std::pair<uint64_t, size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  std::vector<uint64_t> wanted;
  std::vector<double> targets(members.size());
  for (const Member& member : members) {
    turns.emplace(1, wanted.size());
    wanted.push_back(member.offset);
  }
  std::vector<Index> table(size, kNobody);
  for (uint64_t left = size; left > 0; --left) {
    const auto [round, who] = turns.top();
    turns.pop();
    const Member& member = members[who];
    uint64_t slot = wanted[who];
    while (table[slot] != kNobody) slot += slot + member.skip < size ? member.skip : member.skip - size;
    table[wanted[who] = slot] = member.index;
    targets[who] += heaviest;
    turns.emplace(next_round(round, member.weight / total, targets[who]), who);
  }
  return table;
}

class Maglev final : public Placement {
 public:
  Maglev(std::vector<Member> members, uint64_t size, size_t backends)
      : Placement(Algorithm::maglev),
        members_(std::move(members)),
        table_(claim_slots(members_, size)),
        backends_(backends) {}

  Index owner(uint64_t hash) const override { return table_.empty() ? kNobody : table_[hash % table_.size()]; }

  // The backend that would come to the slot soonest is the one that gets it, as a rule, if its owner goes.
  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override {
    if (const Index first = owner(hash); first == kNobody || accept(first)) return first;
    const uint64_t size = table_.size();
    const uint64_t slot = hash % size;
    Index best = kNobody;
    double soonest = INFINITY;
    for (const Member& member : members_) {
      const uint64_t steps = (slot + size - member.offset) * member.inverse_of_skip % size;
      const double when = static_cast<double>(steps) / member.weight;
      if (when >= soonest || !accept(member.index)) continue;
      soonest = when;
      best = member.index;
    }
    return best;
  }

  std::vector<double> shares() const override { return shares_among(table_, backends_); }

  Built restricted_to(const std::vector<bool>& usable) const override {
    std::vector<Member> left = members_;
    std::erase_if(left, [&](const Member& member) { return !usable.at(member.index); });
    return std::make_shared<Maglev>(std::move(left), table_.size(), backends_);
  }

 private:
  std::vector<Member> members_;  // in name order
  std::vector<Index> table_;
  size_t backends_;
};

}  // namespace

Built build_maglev(const Scheme& scheme, Nodes nodes) {
  const uint64_t size = scheme.table_size;
  std::vector<Member> members;
  for (const Index index : in_name_order(nodes)) {
    const std::string& name = nodes[index].name;
    const uint64_t skip = XXH64(name.data(), name.size(), 1) % (size - 1) + 1;
    const auto inverse = boost::integer::mod_inverse(static_cast<int64_t>(skip), static_cast<int64_t>(size));
    members.push_back({index, nodes[index].weight, hash_envoy(name) % size, skip, static_cast<uint64_t>(inverse)});
  }
  return std::make_shared<Maglev>(std::move(members), size, nodes.size());
}

}  // namespace ringway::ring
