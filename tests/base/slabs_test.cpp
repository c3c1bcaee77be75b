#include "base/slabs.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace ringway::base {
namespace {

TEST(Slabs, BlocksKeepTheirContentsWhileOthersComeAndGo) {
  constexpr size_t kWords = 53;
  Slabs slabs(kWords * sizeof(uint64_t));
  std::mt19937_64 random(1);
  std::vector<std::pair<uint64_t*, uint64_t>> held;
  for (const size_t goal : {1000, 10, 700, 0, 200, 0}) {
    while (held.size() < goal) {
      const auto& [block, mark] = held.emplace_back(static_cast<uint64_t*>(slabs.take()), random());
      std::fill_n(block, kWords, mark);
    }
    std::ranges::shuffle(held, random);
    for (; held.size() > goal; held.pop_back()) {
      const auto& [block, mark] = held.back();
      ASSERT_EQ(std::count(block, block + kWords, mark), kWords);
      slabs.give_back(block);
    }
  }
}

}  // namespace
}  // namespace ringway::base
