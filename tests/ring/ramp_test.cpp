#include "ring/ramp.h"

#include <gtest/gtest.h>

namespace ringway::ring {
namespace {

using std::chrono::seconds;

constexpr size_t kKeys = 4000;

base::Time at(int second) { return base::Time(seconds(1000 + second)); }

// Backends 0 to 3 are settled, and each of the others joins at its second for a ramp of 30. Gives each key's moves.
std::vector<int> count_moves(Algorithm algorithm, const std::vector<int>& joins) {
  std::vector<Node> nodes;
  std::vector<Ramp> ramps(4);
  for (const int join : joins) ramps.push_back({at(join), at(join + 30)});
  nodes.reserve(ramps.size());
  for (size_t i = 0; i < ramps.size(); ++i) nodes.push_back({"node" + std::to_string(i)});
  const auto whole = build({algorithm}, nodes);

  std::vector<int> moves(kKeys);
  std::vector<Index> holders(kKeys, kNobody);
  for (int second = -1; second <= joins.back() + 30; ++second) {
    std::vector<bool> present;
    present.reserve(ramps.size());
    for (const Ramp& ramp : ramps) present.push_back(ramp.start <= at(second));
    const auto placement = with_ramps(whole->restricted_to(present), ramps, at(second));
    for (size_t key = 0; key < kKeys; ++key) {
      const uint64_t hash = whole->hash(std::to_string(key));
      const Index before = std::exchange(holders[key], placement->owner(hash));
      moves[key] += before != kNobody && before != holders[key] ? 1 : 0;
      if (second == joins.back() + 30) {
        EXPECT_EQ(holders[key], whole->owner(hash));
      }
    }
  }
  return moves;
}

TEST(Ramp, MovesEachKeyOnceWhenBackendsJoinTogether) {
  for (const Algorithm algorithm : {Algorithm::ring, Algorithm::modulo}) {
    const std::vector<int> moves = count_moves(algorithm, {0, 0, 0});
    EXPECT_EQ(*std::max_element(moves.begin(), moves.end()), 1);
  }
}

TEST(Ramp, MovesAKeyTwiceOnlyIfItHadMovedBeforeTheNextJoin) {
  const std::vector<int> moves = count_moves(Algorithm::ring, {0, 1});
  // A thirtieth of the first one's fifth had moved, and the second takes a sixth of those.
  EXPECT_LT(std::count(moves.begin(), moves.end(), 2), 15);
  EXPECT_LE(*std::max_element(moves.begin(), moves.end()), 2);
}

TEST(Ramp, GivesAShareInProportionToTime) {
  const std::vector<Node> nodes{{"a"}, {"b"}};
  const auto whole = build({}, nodes);
  EXPECT_NEAR(with_ramps(whole, {{}, {at(0), at(100)}}, at(30))->shares()[1], 0.3 * whole->shares()[1], 0.005);
}

TEST(Ramp, LeavesKeysWithTheirOwnersWhenNobodyHadThem) {
  const std::vector<Node> nodes{{"a"}, {"b"}};
  const auto whole = build({}, nodes);
  const auto ramped = with_ramps(whole, {{at(0), at(100)}, {at(1), at(101)}}, at(2));
  EXPECT_NEAR(ramped->shares()[1], whole->shares()[1], 0.02);
}

}  // namespace
}  // namespace ringway::ring
