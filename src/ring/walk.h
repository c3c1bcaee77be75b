// Finding the usable backend nearest to a key's probes on a circle.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "ring/circle.h"

namespace ringway::ring {

// A circle, shared, and the set of its backends that are usable. Lookups give kNoRank when there is nobody.
class Walk {
 public:
  using Probes = std::span<const Position>;
  using Accept = base::FunctionRef<bool(Rank)>;

  Walk(std::shared_ptr<const Circle> circle, std::vector<Rank> usable);

  const std::shared_ptr<const Circle>& circle() const { return circle_; }
  const std::vector<Rank>& usable() const { return usable_; }
  bool is_usable(Rank backend) const { return is_usable_[backend]; }

  template <class Predicate>
  Rank nearest(Probes probes, const Predicate& accept) const {
    if (usable_.size() <= 1) return !usable_.empty() && accept(usable_[0]) ? usable_[0] : kNoRank;
    Point best = kNoPoint;
    for (const Position probe : probes) best = nearer(best, circle_->reach(probe));
    if (is_usable(rank(best)) && accept(rank(best))) [[likely]] {
      return rank(best);
    }
    return walk_on(probes, accept);
  }

  // Every usable backend, nearest first.
  std::vector<Rank> all_by_distance(Probes probes) const;

 private:
  Point reach(Probes probes, Rank backend) const;
  Rank walk_on(Probes probes, Accept accept) const;
  Rank search_each_backend(Probes probes, Accept accept) const;

  std::shared_ptr<const Circle> circle_;
  std::vector<Rank> usable_;
  std::vector<uint8_t> is_usable_;  // by rank
  size_t usual_steps_ = 0;          // from one usable point to the next
};

}  // namespace ringway::ring
