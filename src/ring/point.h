// A place on the circle and the backend that holds it, packed into one integer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace ringway::ring {

using Position = uint32_t;
// A backend's number on one circle. The lower rank wins a tie.
using Rank = uint32_t;
// The position above the rank. Subtracting `pack(from, 0)` leaves the clockwise distance from `from` above the rank, so
// one comparison prefers the shorter walk and settles ties.
using Point = uint64_t;

constexpr int kPositionBits = std::numeric_limits<Position>::digits;
constexpr int kRankBits = std::numeric_limits<Rank>::digits;
constexpr Rank kNoRank = std::numeric_limits<Rank>::max();
// Farther than any real point. Its rank is kNoRank.
constexpr Point kNoPoint = std::numeric_limits<Point>::max();

constexpr Point pack(Position position, Rank rank) { return Point{position} << kRankBits | rank; }
constexpr Position position(Point point) { return static_cast<Position>(point >> kRankBits); }
constexpr Rank rank(Point point) { return static_cast<Rank>(point); }
// By value, which compiles to a conditional move where std::min's references give a branch.
constexpr Point nearer(Point a, Point b) { return b < a ? b : a; }

// Stable, in linear time.
void sort_by_position(std::vector<Point>& points);

}  // namespace ringway::ring
