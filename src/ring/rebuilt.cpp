// A placement whose table is made anew for each set of usable backends, as the program that it matches does.
#include <numeric>

#include "ring/schemes.h"

namespace ringway::ring {
namespace {

struct Plan {
  Built (*build)(const Scheme&, Nodes);
  Scheme scheme;
  std::vector<Node> nodes;
};

class Rebuilt final : public Placement {
 public:
  Rebuilt(std::shared_ptr<const Plan> plan, std::vector<Index> members)
      : Placement(plan->scheme.algorithm), plan_(std::move(plan)), members_(std::move(members)) {
    std::vector<Node> nodes;
    nodes.reserve(members_.size());
    for (const Index index : members_) nodes.push_back(plan_->nodes[index]);
    table_ = plan_->build(plan_->scheme, nodes);
  }

  Index owner(uint64_t hash) const override { return index_of(table_->owner(hash)); }

  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override {
    return index_of(table_->find(hash, [&](Index member) { return accept(members_[member]); }));
  }

  std::vector<double> shares() const override {
    std::vector<double> shares(plan_->nodes.size());
    const std::vector<double> of_members = table_->shares();
    for (Index member = 0; member < members_.size(); ++member) shares[members_[member]] = of_members[member];
    return shares;
  }

  Built restricted_to(const std::vector<bool>& usable) const override {
    std::vector<Index> left = members_;
    std::erase_if(left, [&](Index index) { return !usable.at(index); });
    return std::make_shared<Rebuilt>(plan_, std::move(left));
  }

 private:
  Index index_of(Index member) const { return member == kNobody ? kNobody : members_[member]; }

  std::shared_ptr<const Plan> plan_;
  std::vector<Index> members_;  // the usable backends, as the table numbers them
  Built table_;
};

}  // namespace

Built rebuilt_on_change(Built (*build)(const Scheme&, Nodes), const Scheme& scheme, Nodes nodes) {
  std::vector<Index> everyone(nodes.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  return std::make_shared<Rebuilt>(std::make_shared<Plan>(Plan{build, scheme, {nodes.begin(), nodes.end()}}),
                                   std::move(everyone));
}

}  // namespace ringway::ring
