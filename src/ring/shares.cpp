// Each backend's share of the keys on a circle.
#include "ring/shares.h"

#include <cmath>

namespace ringway::ring {
namespace {

// The arc that ends at each usable point, shortest first. Its length less one takes the position's place, because an
// arc may be the whole circle. A point behind another at the same position has none.
template <class Position>
std::vector<PointOf<Position>> sorted_arcs(const Walk<Position>& walk) {
  using Point = PointOf<Position>;
  std::vector<Point> arcs;
  arcs.reserve(walk.circle().points().size());
  for (const Point point : walk.circle().points()) {
    if (walk.is_usable(rank(point)) && (arcs.empty() || position(arcs.back()) != position(point))) {
      arcs.push_back(point);
    }
  }
  Position previous = arcs.empty() ? 0 : position(arcs.back());
  for (Point& arc : arcs) {
    const Position end = position(arc);
    arc = pack(end - previous - 1, rank(arc));
    previous = end;
  }
  sort_by_position(arcs);
  return arcs;
}

}  // namespace

// If a fraction G(t) of the circle is more than t from its next point, a key's shortest walk exceeds t with chance
// G(t)^probes. Walks of each length are spread evenly over the arcs that are long enough to hold them.
template <class Position>
std::vector<double> shares_by_rank(const Walk<Position>& walk, uint32_t probes) {
  using Point = PointOf<Position>;
  const std::vector<Point> arcs = sorted_arcs(walk);
  std::vector<double> shares(walk.circle().backends());
  Point farther = Point{1} << kBitsOf<Position>;  // G(length), in positions
  Point length = 0;
  size_t arcs_left = arcs.size();
  double keys_left = 1;
  double share = 0;  // of an arc of `length`
  for (const Point arc : arcs) {
    if (const Point longer = Point{position(arc)} + 1; longer > length) {
      farther -= (longer - length) * arcs_left;
      length = longer;
      const double keys_beyond = std::pow(std::ldexp(static_cast<double>(farther), -kBitsOf<Position>), probes);
      share += (keys_left - keys_beyond) / static_cast<double>(arcs_left);
      keys_left = keys_beyond;
    }
    shares[rank(arc)] += share;
    --arcs_left;
  }
  return shares;
}

template std::vector<double> shares_by_rank(const Walk<uint32_t>&, uint32_t);
template std::vector<double> shares_by_rank(const Walk<uint64_t>&, uint32_t);

}  // namespace ringway::ring
