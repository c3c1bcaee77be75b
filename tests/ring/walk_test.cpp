// The table and the walk on chosen points: ties, wrapping and crowding, which hashed points rarely reach.
#include "ring/walk.h"

#include <gtest/gtest.h>

#include "pools.h"
#include "ring/shares.h"

namespace ringway::ring {
namespace {

using Position = uint32_t;
using Positions = ring::Positions<Position>;

Walk<Position> walk_over(Positions positions, std::vector<Rank> usable) {
  return Walk(std::move(positions)).restricted_to([&](Rank backend) {
    return std::ranges::count(usable, backend) > 0;
  });
}

Rank nearest(const Walk<Position>& walk, const std::vector<Position>& probes) {
  return rank(walk.nearest(probes, [](Rank) { return true; }));
}

TEST(Walk, GoesClockwiseAndWraps) {
  const Positions positions{{500'000'000}, {1'500'000'000}, {3'000'000'000}};
  const Walk walk = walk_over(positions, {0, 1, 2});
  EXPECT_EQ(nearest(walk, {200'000'000}), 0U);
  EXPECT_EQ(nearest(walk, {500'000'000}), 0U);
  EXPECT_EQ(nearest(walk, {500'000'001}), 1U);
  EXPECT_EQ(nearest(walk, {2'000'000'000}), 2U);
  EXPECT_EQ(nearest(walk, {3'500'000'000}), 0U);
  EXPECT_EQ(nearest(walk_over(positions, {0, 2}), {900'000'000}), 2U);
}

TEST(Walk, TiesGoToTheLowerRank) {
  const Positions positions{{2000}, {1000}, {1000}};
  EXPECT_EQ(nearest(walk_over(positions, {0, 1, 2}), {990}), 1U);
  EXPECT_EQ(nearest(walk_over(positions, {0, 2}), {990}), 2U);
  EXPECT_EQ(nearest(walk_over(positions, {0, 1, 2}), {990, 1990}), 0U);
  EXPECT_EQ(nearest(walk_over(positions, {0, 1, 2}), {1990, 990}), 0U);
}

TEST(Walk, ADroppedPointDoesNotComeBackWhenItsTwinGoes) {
  const Walk walk(Positions{{1000}, {1000, 3000}, {2000}}, Ties::drop);
  EXPECT_EQ(nearest(walk, {990}), 0U);
  EXPECT_EQ(nearest(walk.restricted_to([](Rank backend) { return backend != 0; }), {990}), 2U);
}

TEST(Walk, CrowdedPointsAgreeWithASearchOfEachBackend) {
  Random random(1);
  const auto near_zero = [&] { return static_cast<Position>(random() % 24 - 12); };
  for (int round = 0; round < 3000; ++round) {
    Positions positions(1 + random() % 8);
    std::vector<Rank> usable;
    for (Rank backend = 0; backend < positions.size(); ++backend) {
      std::generate_n(std::back_inserter(positions[backend]), 1 + random() % 4, near_zero);
      if (backend == 0 || random() % 3 > 0) usable.push_back(backend);
    }
    const Walk walk = walk_over(positions, usable);
    const std::vector probes{near_zero(), near_zero()};
    uint64_t best = UINT64_MAX;
    for (const Rank backend : usable) {
      for (const Position at : positions[backend]) {
        for (const Position probe : probes) best = std::min(best, pack<Position>(at - probe, backend));
      }
    }
    ASSERT_EQ(nearest(walk, probes), rank(best)) << round;
  }
}

TEST(Shares, OfOneProbeAreTheArcs) {
  constexpr Position kQuarter = 1U << 30;
  const Positions positions{{0}, {kQuarter}, {kQuarter}};
  EXPECT_EQ(shares_by_rank(walk_over(positions, {0, 1, 2}), 1), (std::vector{0.75, 0.25, 0.0}));
  EXPECT_EQ(shares_by_rank(walk_over(positions, {0, 2}), 1), (std::vector{0.75, 0.0, 0.25}));
  EXPECT_EQ(shares_by_rank(walk_over(positions, {1, 2}), 1), (std::vector{0.0, 1.0, 0.0}));
}

TEST(Shares, MoreProbesEvenOutTheArcs) {
  // The long arc wins outright when both probes are in its far two thirds (1/4 of keys), and half of the rest.
  EXPECT_EQ(shares_by_rank(walk_over({{0}, {1U << 30}}, {0, 1}), 2), (std::vector{0.625, 0.375}));
}

}  // namespace
}  // namespace ringway::ring
