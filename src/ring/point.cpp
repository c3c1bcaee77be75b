// Sorting points.
#include "ring/point.h"

#include <array>
#include <numeric>

namespace ringway::ring {

template <class Point>
void sort_by_position(std::vector<Point>& points) {
  constexpr int kDigitBits = 8;
  constexpr size_t kDigits = size_t{1} << kDigitBits;
  std::vector<Point> sorted;
  sorted.reserve(points.capacity());  // either buffer may be the one that the caller keeps
  sorted.resize(points.size());
  for (int shift = 0; shift < kBitsOf<decltype(position(Point{}))>; shift += kDigitBits) {
    const auto digit = [shift](Point point) { return (position(point) >> shift) % kDigits; };
    std::array<size_t, kDigits> next{};
    for (const Point point : points) ++next[digit(point)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (const Point point : points) sorted[next[digit(point)]++] = point;
    points.swap(sorted);
  }
}

template void sort_by_position(std::vector<PointOf<uint32_t>>&);
template void sort_by_position(std::vector<PointOf<uint64_t>>&);

}  // namespace ringway::ring
