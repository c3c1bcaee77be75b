// The stored format of docs/placement.md. If one of these fails, users' keys have moved: never update the figures.
#include <gtest/gtest.h>

#include "pools.h"
#include "ring/format.h"

namespace ringway::ring {
namespace {

constexpr Scheme kRendezvous{.algorithm = Algorithm::rendezvous};

std::string order_of(const Scheme& scheme, const std::vector<Node>& nodes, std::string_view key) {
  const auto placement = build(scheme, nodes);
  std::string order;
  for (const Index index : placement->preference(placement->hash(key), 10)) order += nodes[index].name;
  return order;
}

// A hash of the owners and successors of 10,000 keys.
uint64_t digest(const Scheme& scheme) {
  const std::vector<Node> nodes{{"10.0.0.1:8080", 1}, {"10.0.0.2:8080", 2},        {"app3.internal:8080", 0.5},
                                {"[::1]:80", 0.01},   {"\xC3\xA9t\xC3\xA9", 1.15}, {"Z", 3.333}};
  const auto placement = build(scheme, nodes);
  std::string text;
  for (int number = 0; number < 10'000; ++number) {
    const uint64_t hash = placement->hash("user-" + std::to_string(number));
    for (const Index index : placement->preference(hash, nodes.size())) (text += nodes[index].name) += '\n';
  }
  return hash_key(text);
}

TEST(Golden, PointsAndProbes) {
  EXPECT_EQ(hash_name("a"), 15201566949650179872U);
  EXPECT_EQ(position_of(hash_name("a"), 0), 1878917650U);
  EXPECT_EQ(position_of(hash_name("a"), 1), 2794790656U);
  EXPECT_EQ(hash_key("user-1"), 8968379626967066057U);
  EXPECT_EQ(position_of(hash_key("user-1"), 0), 1724263081U);
  EXPECT_EQ(position_of(hash_key("user-1"), 1), 2498489432U);
  EXPECT_EQ(position_of(hash_key("user-1"), hash_name("a")), 2780122134U);
  EXPECT_EQ(hash_key({}), 3244421341483603138U);
}

TEST(Golden, WeightsRoundHalfUpAsDecimals) {
  EXPECT_EQ(points_for(512, 1), 512U);
  EXPECT_EQ(points_for(512, 0.01), 5U);
  EXPECT_EQ(points_for(512, 1000), 512'000U);
  EXPECT_EQ(points_for(150, 0.01), 2U);
  EXPECT_EQ(points_for(100, 1.005), 101U);  // 100 * 1.005 is below 100.5 in floating point
  EXPECT_EQ(points_for(1, 0.01), 1U);
}

TEST(Golden, OwnersAndSuccessors) {
  struct Vector {
    std::string key, ring, textbook, modulo, rendezvous;
  };
  const std::vector<Vector> vectors{
      {"user-1", "bacd", "bcad", "bdca", "bacd"},
      {"user-2", "bdca", "acbd", "acbd", "badc"},
      {"user-3", "dacb", "acdb", "bcda", "bcad"},
      {"", "bdac", "bdac", "cbad", "bdac"},
      {std::string("\xFF\x00\x80", 3), "cbad", "cbad", "cbad", "bdac"},
      {std::string(300, 'k'), "cdab", "cbda", "abcd", "bcda"},
  };
  const std::vector<Node> nodes{{"c"}, {"a"}, {"d"}, {"b"}};
  for (const Vector& vector : vectors) {
    SCOPED_TRACE(vector.key);
    EXPECT_EQ(order_of({}, nodes, vector.key), vector.ring);
    EXPECT_EQ(order_of(kTextbook, nodes, vector.key), vector.textbook);
    EXPECT_EQ(order_of(kModulo, nodes, vector.key), vector.modulo);
    EXPECT_EQ(order_of(kRendezvous, nodes, vector.key), vector.rendezvous);
  }
}

TEST(Golden, WeightedPools) {
  EXPECT_EQ(digest({}), 16662395936303803507U);
  EXPECT_EQ(digest(kTextbook), 4675267297837753654U);
  EXPECT_EQ(digest({.vnodes = 10, .probes = 32}), 11134714216992455187U);
  EXPECT_EQ(digest(kModulo), 13936445551878600430U);
  EXPECT_EQ(digest(kRendezvous), 15856361226971176933U);
}

}  // namespace
}  // namespace ringway::ring
