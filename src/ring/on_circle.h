// The placement of every scheme that walks clockwise from a key to a point.
#pragma once

#include <array>
#include <numeric>

#include "ring/placement.h"
#include "ring/shares.h"
#include "ring/walk.h"

namespace ringway::ring {

// Where the walks for a key begin: at its hash.
template <class Position>
struct OneProbe {
  using Buffer = std::array<Position, 1>;

  static uint32_t count() { return 1; }
  static Position at(uint64_t hash, uint32_t /*i*/) { return static_cast<Position>(hash); }
};

template <class Position, class Probes = OneProbe<Position>>
class OnCircle final : public Placement {
 public:
  OnCircle(Algorithm algorithm, Walk<Position> walk, std::vector<Index> index_of_rank, Probes probes = {})
      : Placement(algorithm), walk_(std::move(walk)), index_of_rank_(std::move(index_of_rank)), probes_(probes) {}

  Index owner(uint64_t hash) const override {
    return nearest(hash, [](Rank) { return true; });
  }

  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override {
    return nearest(hash, [&](Rank backend) { return accept(index_of_rank_[backend]); });
  }

  std::vector<double> shares() const override {
    const std::vector<double> by_rank = shares_by_rank(walk_, probes_.count());
    std::vector<double> by_index(by_rank.size());
    for (Rank backend = 0; backend < by_rank.size(); ++backend) by_index[index_of_rank_[backend]] = by_rank[backend];
    return by_index;
  }

  std::shared_ptr<const Placement> restricted_to(const std::vector<bool>& usable) const override {
    Walk<Position> left = walk_.restricted_to([&](Rank backend) { return usable.at(index_of_rank_[backend]); });
    return std::make_shared<OnCircle>(algorithm(), std::move(left), index_of_rank_, probes_);
  }

 private:
  template <class Predicate>
  Index nearest(uint64_t hash, const Predicate& accept) const {
    typename Probes::Buffer buffer;
    for (uint32_t i = 0; i < probes_.count(); ++i) buffer[i] = probes_.at(hash, i);
    const Rank backend = rank(walk_.nearest({buffer.data(), probes_.count()}, accept));
    return backend == kNoRank ? kNobody : index_of_rank_[backend];
  }

  Walk<Position> walk_;
  std::vector<Index> index_of_rank_;
  Probes probes_;
};

// The textbook ring, with `positions` in the order of the backends' list.
template <class Position>
std::shared_ptr<const Placement> place_on_circle(Algorithm algorithm, Positions<Position> positions,
                                                 Ties ties = Ties::keep) {
  std::vector<Index> as_listed(positions.size());
  std::iota(as_listed.begin(), as_listed.end(), 0);
  return std::make_shared<OnCircle<Position>>(algorithm, Walk(std::move(positions), ties), std::move(as_listed));
}

}  // namespace ringway::ring
