// Building the table of points, and its slower lookups.
#include "ring/circle.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ringway::ring {

template <class Position>
Circle<Position>::Circle(Positions<Position> positions, Ties ties) : by_rank_(std::move(positions)) {
  for (const auto& own : by_rank_) size_ += own.size();
  points_.reserve(size_ + kWindow);
  for (Rank backend = 0; backend < by_rank_.size(); ++backend) {
    for (const Position at : by_rank_[backend]) points_.push_back(pack(at, backend));
    by_rank_[backend].clear();
  }
  sort_by_position(points_);
  if (ties == Ties::drop) {
    const auto repeats = std::ranges::unique(points_, {}, [](Point point) { return position(point); });
    size_ -= repeats.size();
    points_.resize(size_);
  }
  for (const Point point : points_) by_rank_[rank(point)].push_back(position(point));
  if (size_ > 0) points_.insert(points_.end(), kWindow, Point{points_.front()});
  build_index();
}

// One or two points to an entry, so that the first window nearly always holds the answer.
template <class Position>
void Circle<Position>::build_index() {
  const int bits = std::max(1, static_cast<int>(std::bit_width(size_)) - 1);
  shift_ = kBitsOf<Position> - bits;
  index_.resize(size_t{1} << bits);
  for (const Point point : points()) ++index_[position(point) >> shift_];
  std::exclusive_scan(index_.begin(), index_.end(), index_.begin(), uint32_t{0});
}

template <class Position>
PointOf<Position> Circle<Position>::reach(Position from, Rank backend) const {
  const auto& own = by_rank_[backend];
  const auto next = std::ranges::lower_bound(own, from);
  return pack((next == own.end() ? own.front() : *next) - from, backend);
}

template <class Position>
size_t Circle<Position>::slot_at(Position from) const {
  size_t slot = window_at(from);
  while (slot < size_ && position(points_[slot]) < from) ++slot;
  return slot == size_ ? 0 : slot;
}

template class Circle<uint32_t>;
template class Circle<uint64_t>;

}  // namespace ringway::ring
