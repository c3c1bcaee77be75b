// What a pool makes of DNS answers.
#include "control/discovery.h"

#include "control/overrides.h"
#include "support.h"

namespace ringway::control {
namespace {

using Names = std::vector<std::string>;
using SharedBlueprint = std::shared_ptr<const Blueprint>;

SharedRecords services(std::vector<ServiceRecord> list) {
  Records records{.services = std::move(list)};
  records.normalise();
  return std::make_shared<const Records>(std::move(records));
}

SharedRecords ports_of(const std::string& target, uint16_t count, uint16_t weight = 1) {
  std::vector<ServiceRecord> list;
  for (uint16_t port = 1; port <= count; ++port) list.push_back({0, target, port, weight});
  return services(std::move(list));
}

config::Pool discovering(const Names& hosts) {
  config::Pool pool = pool_of("");
  pool.ring.vnodes = 1;
  for (const std::string& host : hosts) pool.discovery.push_back({config::Discovery::Kind::srv, host});
  return pool;
}

SharedBlueprint answered(const config::Pool& pool, const Answers& answers) {
  return rediscover(*make_blueprint({.pools = {pool}}, {}), {answers});
}

const std::vector<config::Backend>& backends(const SharedBlueprint& blueprint) {
  return blueprint->pools[0].config->backends;
}

TEST(Discovery, OrderCaseRepeatsAndUnusableRecordsMakeNoDifference) {
  EXPECT_EQ(*services({{0, "a", 80}, {0, "b", 80}}),
            *services({{0, "B", 80}, {0, "a", 80}, {0, "b", 80}, {0, "", 80}, {0, "c", 0}, {0, "x\r\ny", 80}}));
}

TEST(Discovery, ListedBackendsComeFirstAndWinAndPrioritiesBecomeTiers) {
  config::Pool pool = discovering({"one", "two"});
  pool.backends = {{.name = "z:80"}};
  const auto blueprint = answered(pool, {services({{10, "z", 80}, {10, "c", 80}, {30, "c", 80}, {30, "a", 80}}),
                                         services({{5, "b", 80}, {5, "a", 80}})});
  using Row = std::tuple<std::string, uint32_t, uint32_t>;
  std::vector<Row> rows;
  for (const config::Backend& backend : backends(blueprint))
    rows.emplace_back(backend.name, backend.source, backend.tier);
  EXPECT_EQ(rows, (std::vector<Row>{{"z:80", 0, 0}, {"a:80", 1, 1}, {"b:80", 2, 0}, {"c:80", 1, 0}}));
}

TEST(Discovery, WeightsCountOnlyWhenAskedForAndStayInRange) {
  config::Pool pool = discovering({"one"});
  pool.discovery[0].each.weight = 0.5;
  const auto plain = answered(pool, {ports_of("a", 2, 50)});
  EXPECT_EQ(rediscover(*plain, {{ports_of("a", 2, 33)}})->pools[0].config, plain->pools[0].config);
  pool.discovery[0].srv_weights = true;
  for (const auto& [given, weight] : {std::pair<uint16_t, double>{0, 0.5}, {6, 3}, {65535, 1000}}) {
    EXPECT_EQ(backends(answered(pool, {ports_of("a", 1, given)})).at(0).weight, weight);
  }
  auto mixed = std::make_shared<Records>(*ports_of("a", 2, 6));
  mixed->services[0].weight = 0;
  EXPECT_EQ(backends(answered(pool, {mixed})).at(0).weight, 0.01);
}

TEST(Discovery, AnswerPastAPoolsLimitsKeepsTheLastGoodSet) {
  config::Pool pool = discovering({"one", "two"});
  const auto full = answered(pool, {ports_of("a", 4000), ports_of("b", 6000)});
  const auto over = rediscover(*full, {{ports_of("a", 4001), full->pools[0].findings[1].accepted}});
  EXPECT_EQ(backends(full).size(), 10'000);
  EXPECT_EQ(over->pools[0].config, full->pools[0].config);
  const SharedRecords refused = over->pools[0].findings[0].refused;
  EXPECT_NE(refused, nullptr);
  EXPECT_EQ(backends(rediscover(*over, {{refused, ports_of("b", 1)}})).size(), 4002);

  pool.ring.vnodes = 512;
  pool.discovery[0].srv_weights = true;
  const auto heavy = answered(pool, {ports_of("a", 32, 1000), ports_of("b", 1)});
  EXPECT_EQ(backends(heavy).size(), 1);
  EXPECT_NE(heavy->pools[0].findings[0].reason.find("16 million"), std::string::npos);
}

TEST(Discovery, StateSetByCommandWaitsAnHourForItsBackend) {
  const auto present = answered(discovering({"one"}), {ports_of("a", 2)});
  const auto absent = rediscover(*present, {{ports_of("a", 1)}});
  for (const auto& [absence, kept] : {std::pair<base::Duration, size_t>{1h, 1}, {1h + 1ms, 0}}) {
    const Scratch scratch;
    Overrides overrides(scratch / "states");
    overrides.set(*present->pools[0].config, backends(present).at(1), config::State::drain);
    overrides.follow(*absent, base::Time());
    overrides.follow(*present, base::Time() + absence);
    EXPECT_EQ(overrides.of("app").size(), kept);
  }
}

TEST(Discovery, ReloadKeepsWhatWasFoundOrIsRefused) {
  const auto before = answered(discovering({"one", "two"}), {ports_of("a", 2), ports_of("b", 3)});
  config::Pool pool = discovering({"two"});
  EXPECT_EQ(backends(make_blueprint({.pools = {pool}}, *before)).size(), 3);
  pool.ring.vnodes = 6'000'000;
  EXPECT_THROW(make_blueprint({.pools = {pool}}, *before), std::runtime_error);
}

}  // namespace
}  // namespace ringway::control
