// Seeded properties of placements.
#include "ring/placement.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "pools.h"
#include "ring/format.h"

namespace ringway::ring {
namespace {

// The definition, with no table: measure every walk from every probe to every point.
std::vector<Index> naive_order(const Scheme& scheme, const std::vector<Node>& nodes, const std::vector<bool>& usable,
                               uint64_t hash) {
  std::vector<uint32_t> probes(scheme.probes);
  for (size_t i = 0; i < probes.size(); ++i) probes[i] = position_of(hash, i);
  std::vector<uint32_t> shortest(nodes.size(), UINT32_MAX);
  std::vector<Index> order;
  for (Index index = 0; index < nodes.size(); ++index) {
    if (!usable[index]) continue;
    order.push_back(index);
    for (uint64_t i = points_for(scheme.vnodes, nodes[index].weight); i-- > 0;) {
      const uint32_t point = position_of(hash_name(nodes[index].name), i);
      for (const uint32_t probe : probes) shortest[index] = std::min(shortest[index], point - probe);
    }
  }
  std::ranges::sort(order, {}, [&](Index index) { return std::tie(shortest[index], nodes[index].name); });
  return order;
}

// Each test runs once for each seed, on a pool of its own.
class Seeded : public testing::TestWithParam<int> {
 protected:
  std::vector<bool> some_usable() { return random_subset(random_, nodes_.size(), 1 + random_() % nodes_.size()); }

  Random random_{static_cast<uint64_t>(GetParam())};
  std::vector<Node> nodes_ = weighted_nodes(random_, 2 + random_() % 20);
  Scheme scheme_ = random_ring(random_);
};

using AnyRing = Seeded;

class AnyScheme : public Seeded {
 protected:
  AnyScheme() {
    if (GetParam() % 3 == 0) scheme_ = kModulo;
  }
};

INSTANTIATE_TEST_SUITE_P(Seeds, AnyRing, testing::Range(0, 12));
INSTANTIATE_TEST_SUITE_P(Seeds, AnyScheme, testing::Range(100, 112));

TEST_P(AnyRing, AgreesWithTheDefinition) {
  const auto whole = build(scheme_, nodes_);
  for (int round = 0; round < 40; ++round) {
    const std::vector<bool> usable = round % 2 ? some_usable() : std::vector(nodes_.size(), true);
    const auto ring = whole->restricted_to(usable);
    const uint64_t hash = random_();
    const std::vector<Index> expected = naive_order(scheme_, nodes_, usable, hash);
    ASSERT_EQ(ring->owner(hash), expected.front());
    ASSERT_EQ(ring->preference(hash, nodes_.size()), expected);
    ASSERT_EQ(ring->preference(hash, kEveryone), expected);
  }
}

TEST_P(AnyRing, AJoinOrALeaveMovesOnlyThatBackendsKeys) {
  const auto with = build(scheme_, nodes_);
  const auto last = static_cast<Index>(nodes_.size() - 1);
  const auto without = build(scheme_, std::span(nodes_).first(last));
  for (int key = 0; key < 2000; ++key) {
    const uint64_t hash = random_();
    const std::vector<Index> order = with->preference(hash, 2);
    ASSERT_EQ(without->owner(hash), order[0] == last ? order[1] : order[0]);
  }
}

TEST_P(AnyRing, AHigherWeightOnlyAttractsKeys) {
  const auto before = build(scheme_, nodes_);
  nodes_[0].weight += 10;
  const auto after = build(scheme_, nodes_);
  int moved = 0;
  for (int key = 0; key < 2000; ++key) {
    const uint64_t hash = random_();
    if (after->owner(hash) == before->owner(hash)) continue;
    ASSERT_EQ(after->owner(hash), 0U);
    ++moved;
  }
  EXPECT_GT(moved, 0);
}

TEST_P(AnyRing, FailuresSendKeysToTheirFirstUsableSuccessor) {
  const auto whole = build(scheme_, nodes_);
  const std::vector<bool> usable = some_usable();
  const auto is_usable = [&](Index index) -> bool { return usable[index]; };
  const auto left = whole->restricted_to(usable);
  for (int key = 0; key < 500; ++key) {
    const uint64_t hash = random_();
    const std::vector<Index> order = whole->preference(hash, kEveryone);
    ASSERT_EQ(left->owner(hash), *std::ranges::find_if(order, is_usable));
    ASSERT_EQ(whole->find(hash, is_usable), left->owner(hash));
  }
}

TEST_P(AnyScheme, OrderAndHistoryDoNotMatter) {
  const std::vector<bool> usable = some_usable();
  std::vector<Node> survivors;
  for (Index index = 0; index < nodes_.size(); ++index) {
    if (usable[index]) survivors.push_back(nodes_[index]);
  }
  std::ranges::shuffle(survivors, random_);
  const auto restricted = build(scheme_, nodes_)->restricted_to(usable);
  const auto fresh = build(scheme_, survivors);
  for (int key = 0; key < 300; ++key) {
    const uint64_t hash = random_();
    ASSERT_EQ(names_of(restricted->preference(hash, 5), nodes_), names_of(fresh->preference(hash, 5), survivors));
  }
}

TEST_P(AnyScheme, SuccessorsAreDistinctAndFollowTheOwner) {
  const auto placement = build(scheme_, nodes_);
  for (const size_t most : {size_t{1}, size_t{3}, nodes_.size(), kEveryone}) {
    const uint64_t hash = random_();
    const std::vector<Index> order = placement->preference(hash, most);
    ASSERT_EQ(order.size(), std::min(most, nodes_.size()));
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), order.size());
    EXPECT_EQ(order[0], placement->owner(hash));
  }
  EXPECT_TRUE(placement->preference(1, 0).empty());
}

TEST_P(AnyScheme, ARetryGoesToTheBackendThatWouldInheritTheKey) {
  const std::vector<bool> usable = some_usable();
  const auto placement = build(scheme_, nodes_)->restricted_to(usable);
  for (int key = 0; key < 300; ++key) {
    const uint64_t hash = random_();
    std::vector<bool> accepted = some_usable();
    accepted[placement->owner(hash)] = false;
    const Index found = placement->find(hash, [&](Index index) -> bool {
      EXPECT_TRUE(usable[index]);
      return accepted[index];
    });
    ASSERT_EQ(found, placement->restricted_to(accepted)->owner(hash));
  }
}

TEST_P(AnyScheme, SharesSumToOneAndAgreeWithSampling) {
  constexpr int kKeys = 40'000;
  const auto placement = build(scheme_, nodes_)->restricted_to(some_usable());
  const std::vector<double> shares = placement->shares();
  EXPECT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 1e-9);
  std::vector<double> counts(nodes_.size());
  for (int key = 0; key < kKeys; ++key) ++counts[placement->owner(placement->hash(std::to_string(key)))];
  for (Index index = 0; index < nodes_.size(); ++index) {
    EXPECT_NEAR(counts[index], shares[index] * kKeys, 5 * std::sqrt(shares[index] * kKeys));
  }
}

TEST(Ring, TheBusiestOfTwentyHoldsAtMostFivePercentOverTheMean) {
  Random random(1);
  for (int pool = 0; pool < 200; ++pool) {
    std::vector<Node> nodes = equal_nodes(random, 20);
    if (pool % 2) {
      for (size_t i = 0; i < nodes.size(); ++i) {
        nodes[i].name = "10.0." + std::to_string(pool) + "." + std::to_string(i) + ":8080";
      }
    }
    EXPECT_LE(std::ranges::max(build({}, nodes)->shares()) * 20, 1.05) << pool;
  }
}

TEST(Ring, SharesFollowWeights) {
  const std::vector<double> shares = build({}, std::vector<Node>{{"a", 1}, {"b", 2}, {"c", 5}})->shares();
  EXPECT_NEAR(shares[0], 0.125, 0.005);
  EXPECT_NEAR(shares[1], 0.25, 0.01);
  EXPECT_NEAR(shares[2], 0.625, 0.01);
}

TEST(Ring, ALargePoolWorksWithFewBackendsLeft) {
  Random random(1);
  const Scheme scheme{.vnodes = 16};
  const std::vector<Node> nodes = weighted_nodes(random, 10'000);
  const auto whole = build(scheme, nodes);
  for (const size_t left : {1, 2, 5, 20, 200}) {
    const std::vector<bool> usable = random_subset(random, nodes.size(), left);
    const auto ring = whole->restricted_to(usable);
    for (int key = 0; key < 20; ++key) {
      const uint64_t hash = random();
      const Index expected = naive_order(scheme, nodes, usable, hash).front();
      ASSERT_EQ(ring->owner(hash), expected);
      ASSERT_EQ(whole->find(hash, [&](Index index) -> bool { return usable[index]; }), expected);
    }
  }
}

TEST(Ring, RefusingEveryoneCostsByBackendsNotPoints) {
  Random random(1);
  int asked = 0;
  const auto refuse = [&](Index) {
    ++asked;
    return false;
  };
  EXPECT_EQ(build({}, equal_nodes(random, 100))->find(1, refuse), kNobody);
  EXPECT_LE(asked, 400);
}

TEST(Ring, CountsPointsWithoutBuildingThem) {
  const std::vector<Node> nodes{{"a", 1000}, {"b", 0.5}};
  EXPECT_EQ(count_points({}, nodes), 512'256U);
  EXPECT_EQ(count_points({.vnodes = 4'000'000'000}, nodes), 4'002'000'000'000U);
  EXPECT_EQ(count_points(kModulo, nodes), 0U);
}

TEST(Ring, RefusesProbesOutOfRange) {
  EXPECT_THROW(build({.probes = 0}, {}), std::invalid_argument);
  EXPECT_THROW(build({.probes = kMaxProbes + 1}, {}), std::invalid_argument);
}

TEST(Modulo, EqualWeightsGiveThePlainRemainderInNameOrder) {
  Random random(1);
  const auto whole = build(kModulo, std::vector<Node>{{"c", 2.5}, {"b", 2.5}, {"a", 2.5}, {"d", 1}});
  const auto equal = whole->restricted_to({true, true, true, false});
  for (int key = 0; key < 100; ++key) {
    const uint64_t hash = random();
    ASSERT_EQ(equal->owner(hash), 2 - hash % 3);
  }
}

TEST(Modulo, AnAcceptedOwnerKeepsItsKey) {
  const auto modulo = build(kModulo, std::vector<Node>{{"a"}, {"b"}, {"c"}});
  EXPECT_EQ(modulo->find(3, [](Index index) { return index != 2; }), 0U);
}

}  // namespace
}  // namespace ringway::ring
