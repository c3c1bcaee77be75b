// Finding the usable backend nearest to a key's probes on a circle.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "ring/circle.h"

namespace ringway::ring {

// A circle, shared, and the set of its backends that are usable. A lookup gives a point with its distance in place of
// its position, or kNoPoint when there is nobody.
template <class Position>
class Walk {
 public:
  using Point = PointOf<Position>;
  using Probes = std::span<const Position>;
  using Accept = base::FunctionRef<bool(Rank)>;

  // Every backend that has a point is usable.
  explicit Walk(Positions<Position> positions, Ties ties = Ties::keep);
  Walk restricted_to(Accept usable) const;

  const Circle<Position>& circle() const { return *circle_; }
  bool is_usable(Rank backend) const { return is_usable_[backend]; }

  template <class Predicate>
  Point nearest(Probes probes, const Predicate& accept) const {
    Point best = kNoPoint<Point>;
    // With one backend, distance decides nothing.
    if (usable_.size() <= 1) return !usable_.empty() && accept(usable_[0]) ? usable_[0] : best;
    for (const Position probe : probes) best = nearer(best, circle_->reach(probe));
    if (is_usable(rank(best)) && accept(rank(best))) [[likely]] {
      return best;
    }
    return walk_on(probes, accept);
  }

 private:
  Walk(std::shared_ptr<const Circle<Position>> circle, Accept usable);

  Point walk_on(Probes probes, Accept accept) const;
  Point search_each_backend(Probes probes, Accept accept) const;

  std::shared_ptr<const Circle<Position>> circle_;
  std::vector<Rank> usable_;
  std::vector<uint8_t> is_usable_;  // by rank
  size_t usual_steps_ = 0;          // from one usable point to the next
};

}  // namespace ringway::ring
