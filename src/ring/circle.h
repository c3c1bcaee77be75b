// The sorted table of a ring's points. It knows nothing of how points and keys are hashed.
#pragma once

#include <span>
#include <vector>

#include "ring/point.h"

namespace ringway::ring {

// What becomes of a point at the same position as one of a lower rank.
enum class Ties { keep, drop };

template <class Position>
class Circle {
 public:
  using Point = PointOf<Position>;

  explicit Circle(Positions<Position> positions, Ties ties = Ties::keep);

  size_t backends() const { return by_rank_.size(); }
  size_t points_of(Rank backend) const { return by_rank_[backend].size(); }
  // Clockwise, and by rank where several share a position.
  std::span<const Point> points() const { return {points_.data(), size_}; }

  // The first point at or after `from`, with its distance in place of its position. The circle must not be empty.
  Point reach(Position from) const {
    const Point origin = pack(from, 0);
    const Point* window = &points_[window_at(from)];
    // Points behind `from` wrap round to a great distance, so the least is the right one, found without a branch.
    return nearer(nearer(window[0] - origin, window[1] - origin), nearer(window[2] - origin, window[3] - origin));
  }

  // The same among one backend's points, of which it must have some.
  Point reach(Position from, Rank backend) const;

  // Where in points() the first point at or after `from` is.
  size_t slot_at(Position from) const;

 private:
  static constexpr size_t kWindow = 4;

  // The start of kWindow points that include the first at or after `from`.
  size_t window_at(Position from) const {
    size_t slot = index_[from >> shift_];
    while (points_[slot + kWindow - 1] < pack(from, 0) && slot + kWindow <= size_) [[unlikely]] {
      slot += kWindow;
    }
    return slot;
  }

  void build_index();

  std::vector<Point> points_;    // followed by kWindow copies of the first, so that a window needs no wrapping
  std::vector<uint32_t> index_;  // for each value of a position's top bits, how many points lie before it
  size_t size_ = 0;
  int shift_ = 0;
  Positions<Position> by_rank_;  // each sorted
};

}  // namespace ringway::ring
