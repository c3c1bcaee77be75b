// The lookups for a key whose nearest point will not do.
#include "ring/walk.h"

namespace ringway::ring {
namespace {

// What a binary search of one backend's points costs, in steps along the table.
constexpr size_t kStepsPerSearch = 32;

}  // namespace

template <class Position>
Walk<Position>::Walk(Positions<Position> positions, Ties ties)
    : Walk(std::make_shared<Circle<Position>>(std::move(positions), ties), [](Rank) { return true; }) {}

template <class Position>
Walk<Position> Walk<Position>::restricted_to(Accept usable) const {
  return {circle_, [&](Rank backend) { return is_usable(backend) && usable(backend); }};
}

template <class Position>
Walk<Position>::Walk(std::shared_ptr<const Circle<Position>> circle, Accept usable)
    : circle_(std::move(circle)), is_usable_(circle_->backends()) {
  size_t usable_points = 0;
  for (Rank backend = 0; backend < circle_->backends(); ++backend) {
    if (circle_->points_of(backend) == 0 || !usable(backend)) continue;
    usable_.push_back(backend);
    is_usable_[backend] = 1;
    usable_points += circle_->points_of(backend);
  }
  if (usable_points > 0) usual_steps_ = circle_->points().size() / usable_points;
}

// Walking is quick when many points will do, and searching each backend is quick when few backends will. Both give the
// same answer, so walk only until it has cost as much as the search would.
template <class Position>
PointOf<Position> Walk<Position>::walk_on(Probes probes, Accept accept) const {
  const size_t per_backend = probes.size() * kStepsPerSearch;
  const size_t budget = usable_.size() * per_backend;
  if (2 * usual_steps_ > budget) return search_each_backend(probes, accept);

  const std::span<const Point> points = circle_->points();
  size_t spent = 0;
  Point best = kNoPoint<Point>;
  for (const Position probe : probes) {
    const Point origin = pack(probe, 0);
    size_t slot = circle_->slot_at(probe);
    while (points[slot] - origin < best) {
      if (const Rank backend = rank(points[slot]); is_usable(backend)) {
        if (accept(backend)) {
          best = points[slot] - origin;
          break;
        }
        spent += per_backend / 2;  // twice as many refusals as backends suggest that few are accepted
      }
      if (++spent > budget) return search_each_backend(probes, accept);
      if (++slot == points.size()) slot = 0;
    }
  }
  return best;
}

template <class Position>
PointOf<Position> Walk<Position>::search_each_backend(Probes probes, Accept accept) const {
  Point best = kNoPoint<Point>;
  for (const Rank backend : usable_) {
    if (!accept(backend)) continue;
    for (const Position probe : probes) best = nearer(best, circle_->reach(probe, backend));
  }
  return best;
}

template class Walk<uint32_t>;
template class Walk<uint64_t>;

}  // namespace ringway::ring
