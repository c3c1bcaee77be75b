// The lookups for a key whose nearest point will not do.
#include "ring/walk.h"

#include <algorithm>

namespace ringway::ring {
namespace {

// What a binary search of one backend's points costs, in steps along the table.
constexpr size_t kStepsPerSearch = 32;

}  // namespace

Walk::Walk(std::shared_ptr<const Circle> circle, std::vector<Rank> usable)
    : circle_(std::move(circle)), usable_(std::move(usable)), is_usable_(circle_->backends()) {
  size_t usable_points = 0;
  for (const Rank backend : usable_) {
    is_usable_[backend] = 1;
    usable_points += circle_->points_of(backend);
  }
  if (usable_points > 0) usual_steps_ = circle_->points().size() / usable_points;
}

// Walking is quick when many points will do, and searching each backend is quick when few backends will. Both give the
// same answer, so walk only until it has cost as much as the search would.
Rank Walk::walk_on(Probes probes, Accept accept) const {
  const size_t per_backend = probes.size() * kStepsPerSearch;
  const size_t budget = usable_.size() * per_backend;
  if (2 * usual_steps_ > budget) return search_each_backend(probes, accept);

  const std::span<const Point> points = circle_->points();
  size_t spent = 0;
  Point best = kNoPoint;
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
  return rank(best);
}

Rank Walk::search_each_backend(Probes probes, Accept accept) const {
  Point best = kNoPoint;
  for (const Rank backend : usable_) {
    if (accept(backend)) best = nearer(best, reach(probes, backend));
  }
  return rank(best);
}

std::vector<Rank> Walk::all_by_distance(Probes probes) const {
  std::vector<Point> reached(usable_.size());
  std::ranges::transform(usable_, reached.begin(), [&](Rank backend) { return reach(probes, backend); });
  std::ranges::sort(reached);
  std::vector<Rank> order(reached.size());
  std::ranges::transform(reached, order.begin(), rank);
  return order;
}

Point Walk::reach(Probes probes, Rank backend) const {
  Point best = kNoPoint;
  for (const Position probe : probes) best = nearer(best, circle_->reach(probe, backend));
  return best;
}

}  // namespace ringway::ring
