// What `auto` stands for in the limits.
#include "control/limits.h"

#include <gtest/gtest.h>

namespace ringway::control {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kGiB = 1 << 30;

TEST(Limits, AnEighthOfTheDescriptorsIsReservedUpToACap) {
  EXPECT_EQ(reserved_descriptors(1024), 128);
  EXPECT_EQ(reserved_descriptors(16376), 2047);
  EXPECT_EQ(reserved_descriptors(16392), 2048);
}

TEST(Limits, ConnectionsFollowWhicheverIsScarcer) {
  const route::Limits few_descriptors = work_out_limits({}, 1024, 16 * kGiB);
  EXPECT_EQ(few_descriptors.connections, 448);
  EXPECT_EQ(few_descriptors.descriptors, 896);
  EXPECT_EQ(few_descriptors.memory, 4 * kGiB);

  const route::Limits little_memory = work_out_limits({}, 524288, 256 * kMiB);
  EXPECT_EQ(little_memory.connections, 4096);
  EXPECT_EQ(little_memory.memory, 64 * kMiB);
}

TEST(Limits, SettingsWinEvenOverWhatFits) {
  const route::Limits limits = work_out_limits({.connections = 5000, .memory = 8 * kGiB}, 1024, kGiB);
  EXPECT_EQ(limits.connections, 5000);
  EXPECT_EQ(limits.memory, 8 * kGiB);
  EXPECT_EQ(limits.descriptors, 896);
}

TEST(Limits, UnlimitedDescriptorsDoNotOverflow) { EXPECT_EQ(work_out_limits({}, SIZE_MAX, kGiB).descriptors, INT_MAX); }

}  // namespace
}  // namespace ringway::control
