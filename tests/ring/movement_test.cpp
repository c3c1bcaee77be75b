// Measured movement against exact shares.
#include "ring/movement.h"

#include <gtest/gtest.h>

#include "pools.h"

namespace ringway::ring {
namespace {

constexpr double kError = 0.004;  // four standard errors

const std::vector<Node> kThree{{"a"}, {"b"}, {"c"}};
const std::vector<Node> kFour{{"d"}, {"c"}, {"b"}, {"a"}};

TEST(Movement, IsExactlyZeroBetweenEqualPlacements) {
  const std::vector<Node> shuffled{{"b"}, {"c"}, {"a"}};
  for (const Scheme& scheme : {Scheme{}, kModulo}) {
    const Movement movement = measure_movement({*build(scheme, kThree), kThree}, {*build(scheme, shuffled), shuffled});
    EXPECT_EQ(movement.moved, 0);
    EXPECT_TRUE(movement.flows.empty());
  }
}

TEST(Movement, OfAJoinIsWhatEachBackendGivesUp) {
  const auto before = build({}, kThree);
  const auto after = build({}, kFour);
  const Movement movement = measure_movement({*before, kThree}, {*after, kFour});
  EXPECT_NEAR(movement.moved, after->shares()[0], kError);
  ASSERT_EQ(movement.flows.size(), 3U);
  double total = 0;
  for (const Flow& flow : movement.flows) {
    EXPECT_EQ(flow.to, 0U);
    EXPECT_NEAR(flow.share, before->shares()[flow.from] - after->shares()[3 - flow.from], kError);
    total += flow.share;
  }
  EXPECT_EQ(total, movement.moved);
  EXPECT_TRUE(std::ranges::is_sorted(movement.flows, std::greater{}, &Flow::share));
}

TEST(Movement, OfAFailureIsTheFailedBackendsShare) {
  const auto whole = build({}, kFour);
  const Movement movement =
      measure_movement({*whole, kFour}, {*whole->restricted_to({true, false, true, true}), kFour});
  EXPECT_NEAR(movement.moved, whole->shares()[1], kError);
  for (const Flow& flow : movement.flows) EXPECT_EQ(flow.from, 1U);
}

TEST(Movement, OfModuloFromThreeToFourIsThreeQuarters) {
  EXPECT_NEAR(measure_movement({*build(kModulo, kThree), kThree}, {*build(kModulo, kFour), kFour}).moved, 0.75, kError);
}

TEST(Movement, CountsKeysThatLoseOrGainABackend) {
  const auto whole = build({}, kThree);
  const auto empty = build({}, {});
  const Movement lost = measure_movement({*whole, kThree}, {*empty, {}});
  EXPECT_EQ(lost.moved, 1);
  EXPECT_EQ(lost.flows.at(0).to, kNobody);
  const Movement gained = measure_movement({*empty, {}}, {*whole, kThree});
  EXPECT_EQ(gained.moved, 1);
  EXPECT_EQ(gained.flows.at(0).from, kNobody);
  EXPECT_EQ(measure_movement({*empty, {}}, {*empty, {}}).moved, 0);
}

}  // namespace
}  // namespace ringway::ring
