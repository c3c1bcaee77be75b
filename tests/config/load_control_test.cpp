// The settings that decide how much work a backend gets, and when.
#include "support.h"

namespace ringway::config {
namespace {

TEST(LoadControl, EveryKey) {
  const Pool pool = pool_with(
      "drain: {deadline: 1h, quiet: 0}, slow_start: 30s, spill: {factor: 100, floor: 1}, "
      "capacity: {max_active: 9, queue: 0, wait: 2s}, retry: {budget: {ratio: 0, burst: 7}}, "
      "passive: {max_ejected: 1}, flapping: {window: 5s, max_backoff: 0}, "
      "tunnels: {rebalance: 0.5, close_when_down: true}");
  EXPECT_EQ(pool.drain, (Drain{1h, 0s}));
  EXPECT_EQ(pool.slow_start, 30s);
  EXPECT_EQ(pool.spill, (Spill{100, 1}));
  EXPECT_EQ(pool.capacity, (Capacity{9, 0, 2s}));
  EXPECT_EQ(pool.retry.budget, (RetryBudget{0, 7}));
  EXPECT_EQ(pool.passive.max_ejected, 1);
  EXPECT_EQ(pool.flapping, (Flapping{5s, 0s}));
  EXPECT_EQ(pool.tunnels, (Tunnels{0.5, true}));
}

TEST(LoadControl, ShortForms) {
  for (const std::string on : {"true", "on", "{}", ""}) EXPECT_EQ(pool_with("spill: " + on).spill, Spill{});
  for (const char* off : {"spill: off, slow_start: 0, tunnels: {rebalance: off}",
                          "spill: false, slow_start: off, tunnels: {rebalance: 0}"}) {
    EXPECT_EQ(pool_with(std::string("strict: true, ") + off), pool_with("strict: true"));
  }
  EXPECT_EQ(pool_with("passive: {max_ejected: 25%}").passive.max_ejected, 0.25);
  EXPECT_EQ(pool_with("retry: {budget: {ratio: 100 %}}").retry.budget.ratio, 1);
}

TEST(LoadControl, BadValues) {
  for (const auto& [keys, cause] : Cases{
           {"strict: true, spill: {}", "spill: a strict pool"},
           {"strict: true, slow_start: 1s", "slow_start: a strict pool"},
           {"slow_start: 30", "needs a unit"},
           {"spill: 1.5", "a mapping such as"},
           {"spill: {factor: 1}", "above 1, up to 100"},
           {"spill: {factor: 101}", "above 1, up to 100"},
           {"spill: {floor: 0}", "from 1 to"},
           {"drain: {deadline: 0}", "at least 1ms"},
           {"passive: {max_ejected: 0}", "above 0"},
           {"passive: {max_ejected: 50}", "0.5 or 50%"},
           {"retry: {budget: {ratio: 101%}}", "from 0 to 1"},
           {"retry: {budget: {ratio: -0.1}}", "from 0 to 1"},
           {"tunnels: {rebalance: 100001}", "each second"},
           {"tunnels: {rebalance: true}", "each second"},
       }) {
    EXPECT_TRUE(refused(with_pool(keys), cause));
  }
}

TEST(LoadControl, AQueueNeedsACap) {
  const std::string queue = "capacity: {queue: 5, wait: 1s}";
  EXPECT_TRUE(refused(with_pool(queue), "queue: has no effect without a cap"));
  EXPECT_TRUE(refused(with_pool("capacity: {max_active: 0, wait: 1s}"), "wait: has no effect without a cap"));
  EXPECT_EQ(problems(with_backends("a:1, {address: b:1, max_active: 1}", queue)), Lines{});
  EXPECT_EQ(problems(with_backends("{dns: a:1, max_active: 1}", queue)), Lines{});
  EXPECT_TRUE(refused(with_backends("{address: b:1, max_active: x}", queue), "a whole number"));
  EXPECT_TRUE(refused(with_pool("capacity: {max_actve: 1, queue: 1}"), "did you mean"));
}

}  // namespace
}  // namespace ringway::config
