#include "route/gate.h"

#include <gtest/gtest.h>

#include <thread>

namespace ringway::route {
namespace {

TEST(Gate, AdmitsInOrderAndRefusesPastItsQueue) {
  Gate gate;
  std::string woken;
  Gate::Waiter first{[&] { woken += '1'; }}, second{[&] { woken += '2'; }}, third;
  ASSERT_TRUE(gate.try_enter(1));
  EXPECT_FALSE(gate.try_enter(1));
  EXPECT_TRUE(gate.wait(first, 1, 2));
  EXPECT_TRUE(gate.wait(second, 1, 2));
  EXPECT_FALSE(gate.wait(third, 1, 2));
  gate.leave(1);
  EXPECT_EQ(woken, "1");
  EXPECT_TRUE(gate.stop_waiting(first));
  EXPECT_FALSE(gate.stop_waiting(second));
  EXPECT_EQ(gate.active(), 1U);
  EXPECT_EQ(gate.queued(), 0U);
}

TEST(Gate, NeitherExceedsItsCapNorLosesAWaiterAcrossThreads) {
  constexpr unsigned kCap = 2;
  Gate gate;
  std::atomic<unsigned> inside = 0;
  std::atomic<bool> exceeded = false;
  const auto work = [&] {
    for (int i = 0; i < 5000; ++i) {
      if (!gate.try_enter(kCap)) {
        std::atomic<bool> woken = false;
        Gate::Waiter waiter{[&] { woken = true; }};
        gate.wait(waiter, kCap, 100);
        while (!woken) std::this_thread::yield();
        gate.stop_waiting(waiter);
      }
      if (++inside > kCap) exceeded = true;
      --inside;
      gate.leave(kCap);
    }
  };
  {
    const std::jthread a(work), b(work), c(work), d(work);
  }
  EXPECT_FALSE(exceeded);
  EXPECT_EQ(gate.active(), 0U);
}

}  // namespace
}  // namespace ringway::route
