// A place on the circle and the backend that holds it, packed into one integer. A position has 32 bits or 64.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

namespace ringway::ring {

// A backend's number on one circle. The lower rank wins a tie.
using Rank = uint32_t;
constexpr Rank kNoRank = std::numeric_limits<Rank>::max();

template <class Position>
constexpr int kBitsOf = std::numeric_limits<Position>::digits;

// The position above the rank. Subtracting `pack(from, 0)` leaves the clockwise distance from `from` above the rank, so
// one comparison prefers the shorter walk and settles ties.
template <class Position>
using PointOf = std::conditional_t<kBitsOf<Position> == 32, uint64_t, __uint128_t>;

// Farther than any real point. Its rank is kNoRank.
template <class Point>
constexpr Point kNoPoint = ~Point{0};

// Each backend's positions, by rank.
template <class Position>
using Positions = std::vector<std::vector<Position>>;

template <class Position>
constexpr PointOf<Position> pack(Position position, Rank rank) {
  return PointOf<Position>{position} << kBitsOf<Position> | rank;
}
constexpr uint32_t position(uint64_t point) { return static_cast<uint32_t>(point >> 32); }
constexpr uint64_t position(__uint128_t point) { return static_cast<uint64_t>(point >> 64); }
constexpr Rank rank(auto point) { return static_cast<Rank>(point); }

// By value, which compiles to a conditional move where std::min's references give a branch.
template <class Point>
constexpr Point nearer(Point a, Point b) {
  return b < a ? b : a;
}

// Stable, in linear time.
template <class Point>
void sort_by_position(std::vector<Point>& points);

}  // namespace ringway::ring
