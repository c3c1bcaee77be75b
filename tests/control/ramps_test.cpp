// When ramps begin, step and end, with time passed in.
#include "control/ramps.h"

#include <gtest/gtest.h>

namespace ringway::control {
namespace {

using namespace std::chrono_literals;
using Indexes = std::vector<ring::Index>;
using ring::kNobody;

constexpr base::Time kStart{1h};

// Three backends, of which only the first is usable.
Ramps running(base::Duration slow_start) {
  Ramps ramps(slow_start, {}, Indexes(3, kNobody));
  EXPECT_EQ(ramps.follow({true, false, false}, kStart - 1s), Indexes{});
  return ramps;
}

int steps_to_the_end(Ramps& ramps) {
  int steps = 0;
  for (; const auto due = ramps.next_step(); ++steps) ramps.step(*due);
  return steps;
}

TEST(Ramps, ThoseThatJoinTogetherRampTogether) {
  Ramps ramps = running(30s);
  EXPECT_EQ(ramps.follow({true, true, true}, kStart), (Indexes{1, 2}));
  EXPECT_EQ(ramps[0], ring::Ramp{});
  EXPECT_EQ(ramps[1], (ring::Ramp{kStart, kStart + 30s}));
  EXPECT_EQ(ramps[2], ramps[1]);
  EXPECT_EQ(steps_to_the_end(ramps), 50);
}

TEST(Ramps, NoneBeginsUnlessSomeBackendGoesOnServing) {
  Ramps ramps = running(30s);
  EXPECT_EQ(ramps.follow({false, true, true}, kStart), Indexes{});
}

TEST(Ramps, ShortOneHasFewerStepsAndEndsOnTime) {
  Ramps ramps = running(250ms);
  ramps.follow({true, true, false}, kStart);
  EXPECT_EQ(steps_to_the_end(ramps), 3);
  EXPECT_EQ(ramps.time(), kStart + 250ms);
}

TEST(Ramps, EndedOneIsKeptWhileAnotherRuns) {
  Ramps ramps = running(30s);
  const std::vector<bool> all(3, true);
  ramps.follow({true, true, false}, kStart);
  ramps.follow(all, kStart + 10s);
  EXPECT_EQ(ramps.step(kStart + 30s), Indexes{1});
  ramps.follow(all, kStart + 30s);
  EXPECT_EQ(ramps[1].start, kStart);
  EXPECT_EQ(ramps.step(kStart + 40s), Indexes{2});
  ramps.follow(all, kStart + 40s);
  EXPECT_EQ(ramps[1], ring::Ramp{});
}

TEST(Ramps, GoingDownEndsOneAndRecoveringBeginsAnother) {
  Ramps ramps = running(30s);
  ramps.follow({true, true, false}, kStart);
  ramps.follow({true, false, false}, kStart + 1s);
  EXPECT_EQ(ramps.next_step(), std::nullopt);
  ramps.follow({true, true, false}, kStart + 2s);
  EXPECT_EQ(ramps[1].start, kStart + 2s);
}

TEST(Ramps, ReloadKeepsTheTimingUnlessItTurnsThemOff) {
  Ramps ramps = running(30s);
  ramps.follow({true, true, false}, kStart);
  Ramps longer(1h, ramps, Indexes{1, 0});
  EXPECT_EQ(longer.follow({true, true}, kStart + 5s), Indexes{});
  EXPECT_EQ(longer[0], ramps[1]);
  EXPECT_EQ(Ramps(0s, ramps, Indexes{1, 0}).next_step(), std::nullopt);
}

}  // namespace
}  // namespace ringway::control
