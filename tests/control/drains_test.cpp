// The drain clock across versions of a pool, with time passed in.
#include "control/drains.h"

#include <gtest/gtest.h>

namespace ringway::control {
namespace {

using namespace std::chrono_literals;
using Indexes = std::vector<ring::Index>;
using enum config::State;

constexpr base::Time kStart{1h};

config::Pool pool_with(config::State state, base::Duration deadline) {
  return {.drain = {.deadline = deadline}, .backends = {{.state = state}}};
}

Drains draining() { return {pool_with(drain, 1min), {}, Indexes{ring::kNobody}, kStart}; }

TEST(Drains, DeadlinePassesOnce) {
  Drains drains = draining();
  EXPECT_EQ(drains.expire(kStart + 59s), Indexes{});
  EXPECT_EQ(drains.expire(kStart + 1min), Indexes{0});
  EXPECT_EQ(drains.expire(kStart + 2min), Indexes{});
  EXPECT_TRUE(drains.is_over(0));
  EXPECT_EQ(drains.next_deadline(), std::nullopt);
}

TEST(Drains, ClockSurvivesReloads) {
  EXPECT_EQ(Drains(pool_with(drain, 2min), draining(), Indexes{0}, kStart + 30s).next_deadline(), kStart + 2min);
  EXPECT_TRUE(Drains(pool_with(drain, 10s), draining(), Indexes{0}, kStart + 30s).is_over(0));
}

TEST(Drains, NextDrainHasItsOwnClock) {
  const Drains back(pool_with(active, 1min), draining(), Indexes{0}, kStart + 5min);
  EXPECT_FALSE(back.is_over(0));
  EXPECT_TRUE(back.all_completed());
  EXPECT_EQ(Drains(pool_with(drain, 1min), back, Indexes{0}, kStart + 6min).next_deadline(), kStart + 7min);
}

}  // namespace
}  // namespace ringway::control
