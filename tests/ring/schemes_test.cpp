// Other systems' placements: their vectors, and what every scheme must do.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "pools.h"
#include "ring/ramp.h"

namespace ringway::ring {
namespace {

using enum Algorithm;

uint64_t hash_in(Algorithm algorithm, std::string_view key) { return build({algorithm}, {})->hash(key); }

std::vector<Node> local_hosts() {
  std::vector<Node> nodes;
  for (int port = 90; port < 96; ++port) nodes.push_back({"127.0.0.1:" + std::to_string(port)});
  return nodes;
}

// Beside 200 others, a backend that owns these hashes but not the next ones has points there.
void expect_points(Algorithm algorithm, const std::string& name, const std::vector<uint64_t>& points) {
  Random random(1);
  std::vector<Node> nodes = equal_nodes(random, 201);
  nodes[0].name = name;
  const auto placement = build({algorithm}, nodes);
  for (const uint64_t point : points) {
    EXPECT_EQ(placement->owner(point), 0U) << point;
    EXPECT_NE(placement->owner(point + 1), 0U) << point;
  }
}

TEST(Vectors, Nginx) {
  EXPECT_EQ(hash_in(nginx, "user-1"), 2116437524U);
  expect_points(nginx, "10.0.0.1:80", {2729270614, 199143595, 1978666075});
}

TEST(Vectors, Haproxy) {
  EXPECT_EQ(hash_in(haproxy, "user-1"), 2384854057U);
  EXPECT_EQ(build({haproxy}, {})->hash(*base::Ip::parse("0.0.0.0")), 2874071335U);
  std::vector<Node> nodes;
  for (uint32_t id = 1; id <= 200; ++id) nodes.push_back({std::to_string(id), 1, id});
  const auto placement = build({haproxy}, nodes);
  for (const uint64_t hash : {1237450890U, 1237450891U, 1237450892U, 2761370759U})
    EXPECT_EQ(placement->owner(hash), 0U);
}

TEST(Vectors, Ketama) {
  EXPECT_EQ(hash_in(ketama, "10.0.0.1:11211-0"), 1644766326U);
  expect_points(ketama, "10.0.0.1:11211", {1644766326, 266575842, 1549369152, 2004188753});
}

TEST(Vectors, KetamaRoundsDownAtSomeSizes) {
  Random random(1);
  std::vector<size_t> short_at;
  for (size_t size = 1; size <= 100; ++size) {
    if (count_points({ketama}, equal_nodes(random, size)) == size * 156) short_at.push_back(size);
  }
  EXPECT_EQ(short_at, (std::vector<size_t>{25, 47, 50, 55, 61, 71, 94, 100}));
}

TEST(Vectors, Envoy) {
  EXPECT_EQ(hash_in(envoy, "user-1"), 11633770265628666856U);
  expect_points(envoy, "10.0.0.1:80", {8431885850995268104U});
  const auto placement = build({.algorithm = envoy, .min_size = 12}, local_hosts());
  EXPECT_EQ(placement->owner(0), 4U);
  EXPECT_EQ(placement->owner(UINT64_MAX), 4U);
  EXPECT_EQ(placement->owner(3551244743356806947U), 5U);
  EXPECT_EQ(placement->owner(3551244743356806948U), 3U);
}

TEST(Vectors, Maglev) {
  const auto placement = build({.algorithm = maglev, .table_size = 7}, local_hosts());
  const std::vector<Index> table{2, 4, 0, 1, 5, 0, 3};
  for (uint64_t hash = 0; hash < 14; ++hash) EXPECT_EQ(placement->owner(hash), table[hash % 7]);
}

TEST(Tokens, FollowTheWorkedExample) {
  std::vector<Node> nodes{{.name = "A", .tokens = {500'000'000}},
                          {.name = "B", .tokens = {1'500'000'000}},
                          {.name = "C", .tokens = {3'000'000'000}}};
  const auto owners = [&](const Placement& placement, std::initializer_list<uint64_t> positions) {
    std::string names;
    for (const uint64_t position : positions) names += nodes[placement.owner(position)].name;
    return names;
  };
  const auto three = build({tokens}, nodes);
  EXPECT_EQ(owners(*three, {200'000'000, 900'000'000, 2'000'000'000, 3'500'000'000}), "ABCA");
  EXPECT_EQ(owners(*three->restricted_to({true, false, true}), {500'000'000, 500'000'001, 1'500'000'000}), "ACC");
  nodes.push_back({.name = "D", .tokens = {2'500'000'000}});
  EXPECT_EQ(owners(*build({tokens}, nodes), {1'500'000'000, 1'500'000'001, 2'500'000'000, 2'500'000'001}), "BDDC");
}

TEST(Tokens, AreSigned) {
  const auto placement =
      build({tokens}, std::vector<Node>{{.name = "a", .tokens = {-5}}, {.name = "b", .tokens = {7}}});
  for (const int64_t token : {INT64_MIN, int64_t{-5}, int64_t{8}, INT64_MAX}) EXPECT_EQ(placement->owner(token), 0U);
  for (const int64_t token : {-4, 0, 7}) EXPECT_EQ(placement->owner(token), 1U);
}

class EveryScheme : public testing::TestWithParam<int> {
 protected:
  EveryScheme() {
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].weight = 4 * (1 + i % 3);
      nodes_[i].id = i + 1;
      std::generate_n(std::back_inserter(nodes_[i].tokens), 32 * nodes_[i].weight, std::ref(random_));
    }
    whole_ = build({algorithm_}, nodes_);
    all_but_first_[0] = false;
  }

  // The share of keys that may go elsewhere than `find` said, because the table changes.
  double allowance() const { return algorithm_ == envoy || algorithm_ == ketama || algorithm_ == maglev ? 0.2 : 0; }

  static constexpr int kKeys = 20'000;
  Algorithm algorithm_ = static_cast<Algorithm>(GetParam());
  Random random_{1};
  std::vector<Node> nodes_ = equal_nodes(random_, 9);
  std::vector<bool> all_but_first_ = std::vector(nodes_.size(), true);
  std::shared_ptr<const Placement> whole_;
};

INSTANTIATE_TEST_SUITE_P(All, EveryScheme, testing::Range<int>(0, kAlgorithmNames.size()),
                         [](const auto& each) { return std::string(kAlgorithmNames[each.param]); });

TEST_P(EveryScheme, ListsEachUsableBackendOnce) {
  const auto placement = whole_->restricted_to(all_but_first_);
  for (int key = 0; key < 200; ++key) {
    const uint64_t hash = placement->hash(std::to_string(key));
    const std::vector<Index> order = placement->preference(hash, kEveryone);
    ASSERT_EQ(order.front(), placement->owner(hash));
    ASSERT_EQ(std::multiset(order.begin(), order.end()), (std::multiset<Index>{1, 2, 3, 4, 5, 6, 7, 8}));
  }
}

TEST_P(EveryScheme, SharesAgreeWithSamplingAndFollowWeights) {
  const auto placement = whole_->restricted_to(all_but_first_);
  const std::vector<double> shares = placement->shares();
  EXPECT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 1e-9);
  std::vector<double> counts(nodes_.size());
  for (int key = 0; key < kKeys; ++key) ++counts[placement->owner(placement->hash(std::to_string(random_())))];
  for (Index index = 0; index < nodes_.size(); ++index) {
    EXPECT_NEAR(counts[index], shares[index] * kKeys, 5 * std::sqrt(shares[index] * kKeys));
  }
  EXPECT_NEAR((shares[2] + shares[5] + shares[8]) / (shares[1] + shares[4] + shares[7]), 1.5, 0.25);
}

TEST_P(EveryScheme, ARetryGoesToTheHeir) {
  const auto after = whole_->restricted_to(all_but_first_);
  int orphans = 0;
  int elsewhere = 0;
  for (int key = 0; key < kKeys; ++key) {
    const uint64_t hash = random_();
    if (whole_->owner(hash) != 0) continue;
    ++orphans;
    elsewhere += whole_->preference(hash, 2)[1] != after->owner(hash) ? 1 : 0;
  }
  EXPECT_GT(orphans, 0);
  EXPECT_LE(elsewhere, allowance() * orphans);
}

TEST_P(EveryScheme, SlowStartAdmitsKeysInStep) {
  std::vector<Ramp> ramps(nodes_.size());
  const base::Time start{};
  ramps[0] = {start, start + std::chrono::seconds(4)};
  const double share = with_ramps(whole_, ramps, start + std::chrono::seconds(1))->shares()[0];
  EXPECT_NEAR(share / whole_->shares()[0], 0.25, 0.03);
}

TEST_P(EveryScheme, WithNobodyUsablePlacesNothing) {
  for (const auto& placement : {build({algorithm_}, {}), whole_->restricted_to(std::vector(nodes_.size(), false))}) {
    EXPECT_EQ(placement->owner(1), kNobody);
    EXPECT_TRUE(placement->preference(1, kEveryone).empty());
    EXPECT_EQ(std::ranges::count(placement->shares(), 0.0), std::ssize(placement->shares()));
  }
}

TEST(Ketama, ABackendWithoutPointsGetsNoKey) {
  const auto placement = build({ketama}, std::vector<Node>{{"a", 1}, {"b", 1000}, {"c", 1000}});
  EXPECT_EQ(placement->preference(1, kEveryone).size(), 2U);
  EXPECT_EQ(placement->restricted_to({true, false, false})->owner(1), 0U);
}

}  // namespace
}  // namespace ringway::ring
