// The figures that docs/placement.md claims, by the same trials that `./dev bench placement` prints.
#include <gtest/gtest.h>

#include "../../bench/placement/trial.h"

namespace ringway::bench {
namespace {

void expect_within_a_tenth(const ring::Placement& placement, const std::vector<bool>& usable) {
  const auto serving = static_cast<double>(std::ranges::count(usable, true));
  const std::vector<double> shares = placement.shares();
  for (size_t index = 0; index < usable.size(); ++index) {
    if (usable[index]) {
      ASSERT_NEAR(shares[index] * serving, 1, 0.1) << "backend " << index << " of " << serving;
    }
  }
}

TEST(Claims, TheTextbookRingMovesTheIdealShareAndAgreesWithThePublishedDraw) {
  for (const Remap& remap : kPublishedRemaps) {
    SCOPED_TRACE(testing::Message() << remap.from << " to " << remap.to);
    const Figure ours = remapped(kTextbook, remap, 20);
    EXPECT_NEAR(ours.mean(), remap.ideal(), 0.06 * remap.ideal());
    // The published figure is one draw, and draws differ by about 8% of the ideal.
    EXPECT_NEAR(remap.ring, ours.mean(), 3 * 0.08 * remap.ideal());
  }
}

TEST(Claims, ModuloMovesThePublishedShare) {
  for (const Remap& remap : kPublishedRemaps) EXPECT_NEAR(remapped(kModulo, remap, 3).mean(), remap.modulo, 0.01);
}

TEST(Claims, LoadDeviatesByEightPercentAt150Vnodes) { EXPECT_NEAR(deviation(kTextbook, 100, 20).mean(), 0.08, 0.005); }

TEST(Claims, TwiceTheWeightCarriesTwiceTheKeys) {
  EXPECT_NEAR(double_weight(kTextbook, 100).mean(), 2, 0.05);
  const Figure by_default = double_weight({}, 100);
  EXPECT_NEAR(by_default.least(), 2, 0.15);
  EXPECT_NEAR(by_default.most(), 2, 0.15);
}

TEST(Claims, AListOfThreeNamesThreeBackends) {
  EXPECT_EQ(distinct_triples(kTextbook), kKeys);
  EXPECT_EQ(distinct_triples({}), kKeys);
}

class DefaultRing : public testing::TestWithParam<size_t> {
 protected:
  // Fewer of the large pools, which take longer and hold more backends each.
  static size_t sets() { return std::max<size_t>(1, 500 / GetParam()); }
};

TEST_P(DefaultRing, KeepsEveryBackendWithinATenthOfTheMeanAsBackendsJoin) {
  const size_t size = GetParam();
  for (size_t seed = 0; seed < sets(); ++seed) {
    for (const size_t joined : {size_t{0}, size_t{1}, size_t{2}, size / 2}) {
      expect_within_a_tenth(*ring::build({}, pool(seed, size + joined)), std::vector(size + joined, true));
    }
  }
}

TEST_P(DefaultRing, KeepsEveryBackendWithinATenthOfTheMeanAsBackendsLeave) {
  const size_t size = GetParam();
  for (size_t seed = 0; seed < sets(); ++seed) {
    const auto whole = ring::build({}, pool(seed, size));
    for (const size_t left : {size_t{1}, size_t{2}, size / 2}) {
      std::vector usable(size, true);
      std::fill_n(usable.begin(), left, false);
      expect_within_a_tenth(*whole->restricted_to(usable), usable);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Claims, DefaultRing, testing::Values(10, 100, 1000), testing::PrintToStringParamName());

}  // namespace
}  // namespace ringway::bench
