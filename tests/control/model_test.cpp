// Pools and listeners across changes and reloads, and the accounts that are kept of them.
#include "control/model.h"

#include <algorithm>

#include "control/ledger.h"
#include "control/outcome.h"
#include "support.h"

namespace ringway::control {
namespace {

using base::Cause;
using Flags = std::vector<bool>;
using Lines = std::vector<std::string>;

Flags up_in(const PoolView& view) {
  Flags up;
  for (const route::Condition& condition : view.routing->conditions) up.push_back(condition.up);
  return up;
}

class ModelTest : public testing::Test {
 protected:
  Change load(const config::Pool& config) {
    blueprint_ = make_blueprint({.pools = {config}}, *blueprint_);
    auto next = std::make_unique<Pool>(surroundings_, blueprint_->pools.front(), pool_.get());
    Change change = next->take_over(pool_.get(), [this] { ++alerts_; });
    pool_ = std::move(next);
    return change;
  }

  Change eject(size_t index) {
    pool_->suspect(index, Cause::connect_error);
    return pool_->take_changes().at(0);
  }

  Model model_of(std::vector<config::Listener> listeners, const Model& current) {
    const config::Config config{.admin = {std::nullopt}, .listeners = std::move(listeners), .pools = {pool_of("a")}};
    return make_model(make_blueprint(config, *current.blueprint), current, surroundings_);
  }

  config::Listener listener(std::string name, std::string_view socket) const {
    return {.name = std::move(name), .listen = {.path = scratch_ / socket}, .pool = "app"};
  }

  Scratch scratch_;
  io::Loop loop_;
  Surroundings surroundings_{loop_, 1, 4};
  std::shared_ptr<const Blueprint> blueprint_ = std::make_shared<Blueprint>();
  std::unique_ptr<Pool> pool_;
  int alerts_ = 0;
};

TEST_F(ModelTest, EjectionsOfOneTurnAreOneChangeAndSpareTheLastBackend) {
  const PoolView before = *load(pool_of("abc")).after;
  EXPECT_EQ(before.routing->live, before.routing->configured);
  for (size_t index = 0; index < 3; ++index) pool_->suspect(index, Cause::connect_error);
  const std::vector<Change> changes = pool_->take_changes();
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(alerts_, 1);
  EXPECT_EQ(up_in(*changes[0].after), (Flags{false, false, true}));
  EXPECT_EQ(changes[0].after->routing->configured, before.routing->configured);
  EXPECT_EQ(changes[0].after->routing->backends, before.routing->backends);
}

TEST_F(ModelTest, EjectedBackendReturnsRatherThanLeaveThePoolEmpty) {
  load(pool_of("ab"));
  eject(0);
  EXPECT_EQ(up_in(*load(pool_of("a")).after), Flags{true});
}

TEST_F(ModelTest, EjectionStopsAtItsShareOfTheActiveBackends) {
  config::Pool config = pool_of("abcdefg");
  config.backends[5].state = config.backends[6].state = config::State::drain;
  load(config);
  for (size_t index = 0; index < 5; ++index) pool_->suspect(index, Cause::connect_error);
  EXPECT_EQ(up_in(*pool_->take_changes().at(0).after), (Flags{false, false, false, true, true, true, true}));
  pool_->backends()[0]->pardon();
  EXPECT_EQ(up_in(*eject(3).after), (Flags{true, false, false, false, true, true, true}));
}

TEST_F(ModelTest, DrainingBackendIsNoReasonToLoseTheLastActiveOne) {
  config::Pool config = pool_of("ab");
  load(config);
  eject(0);
  config.backends[1].state = config::State::drain;
  EXPECT_EQ(up_in(*load(config).after), (Flags{true, true}));
  pool_->suspect(0, Cause::connect_error);
  EXPECT_TRUE(pool_->take_changes().empty());
}

TEST_F(ModelTest, StateIsARingChangeAndInTheLiveFingerprintOnly) {
  config::Pool config = pool_of("abcd");
  const Account start = next_account(nullptr, load(config));
  config.backends[0].state = config::State::drain;
  const Change change = load(config);
  const Account draining = next_account(&start, change);
  EXPECT_EQ(change.notes.list(), Lines{"a now has state drain"});
  EXPECT_NEAR(draining.last_moved, start.shares[0], 0.005);
  EXPECT_EQ(draining.fingerprint, start.fingerprint);
  EXPECT_NE(draining.live_fingerprint, start.live_fingerprint);
  config.backends[0].state = config::State::disabled;
  EXPECT_NE(next_account(&draining, load(config)).live_fingerprint, draining.live_fingerprint);
}

TEST_F(ModelTest, RampMovesTheNewcomersShareUnderItsOwnCause) {
  config::Pool config = pool_of("abc");
  config.slow_start = 250ms;
  Account account = next_account(nullptr, load(config));
  config.backends = pool_of("abcd").backends;
  account = next_account(&account, load(config));
  const std::string fingerprint = account.live_fingerprint;
  EXPECT_EQ(account.shares[3], 0);
  ASSERT_TRUE(run_until(loop_, [&] {
    for (const Change& change : pool_->take_changes()) account = next_account(&account, change);
    return account.view.routing->live == account.view.routing->settled;
  }));
  EXPECT_NEAR(account.totals[static_cast<size_t>(ChangeCause::ramp)].moved, account.shares[3], 0.005);
  EXPECT_EQ(account.totals[static_cast<size_t>(ChangeCause::reload)].moved, 0);
  EXPECT_EQ(account.live_fingerprint, fingerprint);
}

TEST_F(ModelTest, DrainIsCompleteWhenIdleAndQuietOrPastItsDeadline) {
  config::Pool config = pool_of("ab");
  config.backends[0].state = config::State::drain;
  const auto pool = load(config).after->routing;
  const base::Time start = loop_.now();
  EXPECT_FALSE(is_drained(*pool, 0, start + 4min));
  EXPECT_TRUE(is_drained(*pool, 0, start + 5min));
  EXPECT_FALSE(is_drained(*pool, 1, start + 1h));

  route::BackendCounters& counters = pool->backends->at(0).state->counters[0];
  counters.last_pinned.add(60'000);
  EXPECT_FALSE(is_drained(*pool, 0, start + 5min));
  counters.active.add();
  EXPECT_FALSE(is_drained(*pool, 0, start + 1h));
  counters.active.subtract();

  config.drain.deadline = 20ms;
  load(config);
  EXPECT_TRUE(run_until(loop_, [&] {
    pool_->take_changes();
    return is_drained(*pool_->view().routing, 0, start);
  }));
}

TEST_F(ModelTest, RouterIsKeptWhileTheRoutesAre) {
  config::Listener web = listener("web", "one");
  web.pool.clear();
  web.routes = {{.path_prefix = "/a", .pool = "app"}};
  const Model first = model_of({web}, {});
  EXPECT_EQ(first.listeners[0].pool, route::kNoPool);
  EXPECT_EQ(first.listeners[0].route_pools, std::vector<size_t>{0});
  web.timeouts.idle = 1s;
  EXPECT_EQ(model_of({web}, first).listeners[0].router, first.listeners[0].router);
  web.routes[0].path_prefix = "/b";
  EXPECT_NE(model_of({web}, first).listeners[0].router, first.listeners[0].router);
}

TEST_F(ModelTest, HealthAndCountersCarryOverByName) {
  const PoolView before = *load(pool_of("abc")).after;
  eject(1);
  const Change change = load(pool_of("bcd"));
  EXPECT_EQ(up_in(*change.after), (Flags{false, true, true}));
  EXPECT_EQ(change.after->routing->backends->at(0).state, before.routing->backends->at(1).state);
  EXPECT_EQ(change.after->routing->state, before.routing->state);
  EXPECT_EQ(change.notes.list(), (Lines{"added d", "removed a"}));
}

TEST_F(ModelTest, NewAddressKeepsRingAndCountersButNotHealth) {
  config::Pool config = pool_of("ab");
  const PoolView before = *load(config).after;
  eject(0);
  config.backends[0].address.endpoint.port = 1;
  const PoolView after = *load(config).after;
  EXPECT_EQ(after.layout, before.layout);
  EXPECT_EQ(after.routing->backends->at(0).state, before.routing->backends->at(0).state);
  EXPECT_EQ(up_in(after), (Flags{true, true}));
}

// The loop never runs, so no check is ever made.
TEST_F(ModelTest, BackendsWithNoResultWaitOnlyIfTheyAreFewerThanThoseUp) {
  const auto checked = [](std::string_view letters) {
    config::Pool pool = pool_of(letters);
    pool.health.type = config::Health::Type::tcp;
    return pool;
  };
  EXPECT_EQ(up_in(*load(checked("ab")).after), (Flags{true, true}));
  EXPECT_EQ(up_in(*load(checked("abc")).after), (Flags{true, true, false}));
  EXPECT_EQ(up_in(*load(checked("ade")).after), (Flags{true, true, true}));
}

TEST_F(ModelTest, RenamedListenerKeepsItsSocketsAndState) {
  const Model first = model_of({listener("web", "one")}, {});
  const Model second = model_of({listener("web", "two"), listener("site", "one")}, first);
  EXPECT_EQ(second.sockets[1], first.sockets[0]);
  EXPECT_EQ(second.listeners[1].state, first.listeners[0].state);
  EXPECT_NE(second.listeners[0].state, first.listeners[0].state);
}

TEST_F(ModelTest, OtherProtocolIsANewListenerOnTheSameSockets) {
  config::Listener web = listener("web", "one");
  const Model first = model_of({web}, {});
  web.protocol = config::Protocol::tcp;
  const Model second = model_of({web}, first);
  EXPECT_EQ(second.sockets[0], first.sockets[0]);
  EXPECT_NE(second.listeners[0].state, first.listeners[0].state);
}

TEST_F(ModelTest, AddressThatCannotBeOpenedNamesItsSettingAndLeavesNothingOpen) {
  try {
    model_of({listener("good", "one"), listener("bad", "missing/two")}, {});
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("listeners.bad.listen: ")) << error.what();
  }
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "one"));
}

TEST_F(ModelTest, LostBackendMovesItsOwnShare) {
  const Account start = next_account(nullptr, load(pool_of("abcd")));
  const Account after = next_account(&start, eject(2));
  EXPECT_EQ(start.moved, std::nullopt);
  EXPECT_NEAR(after.last_moved, start.shares[2], 0.005);
  EXPECT_EQ(after.shares[2], 0);
  EXPECT_EQ(after.totals[static_cast<size_t>(ChangeCause::health)].changes, 1);
  EXPECT_EQ(after.totals[static_cast<size_t>(ChangeCause::reload)].changes, 0);
  EXPECT_EQ(after.fingerprint, start.fingerprint);
  EXPECT_NE(after.live_fingerprint, start.live_fingerprint);
}

TEST_F(ModelTest, OrderAndAddressesAreNoRingChange) {
  const Account start = next_account(nullptr, load(pool_of("abc")));
  config::Pool config = pool_of("cab");
  config.backends[0].address.endpoint.port = 1;
  const Account after = next_account(&start, load(config));
  EXPECT_EQ(after.moved, 0);
  EXPECT_EQ(after.totals[static_cast<size_t>(ChangeCause::reload)].changes, 0);
  EXPECT_EQ(after.live_fingerprint, start.live_fingerprint);
}

TEST_F(ModelTest, FingerprintCoversWhatPlacesKeys) {
  const auto fingerprint = [&](void (*edit)(config::Pool&)) {
    config::Pool config = pool_of("abc");
    edit(config);
    return next_account(nullptr, load(config)).fingerprint;
  };
  const std::string plain = fingerprint([](config::Pool&) {});
  EXPECT_EQ(plain, fingerprint([](config::Pool& pool) { pool.name = "other"; }));
  EXPECT_NE(plain, fingerprint([](config::Pool& pool) { pool.backends[0].weight = 2; }));
  EXPECT_NE(plain, fingerprint([](config::Pool& pool) { pool.backends[0].name = "aa"; }));
  EXPECT_NE(plain, fingerprint([](config::Pool& pool) { pool.ring.probes = 1; }));
  EXPECT_NE(plain, fingerprint([](config::Pool& pool) { pool.client_prefix.ipv4 = 24; }));
  EXPECT_NE(plain, fingerprint([](config::Pool& pool) { pool.key = {{{config::KeyPart::Kind::path}}}; }));
}

TEST_F(ModelTest, OtherKeySourceMovesAllButWhatChanceKeeps) {
  config::Pool config = pool_of("abcd");
  const Account start = next_account(nullptr, load(config));
  config.key = {{{config::KeyPart::Kind::path}}};
  EXPECT_NEAR(next_account(&start, load(config)).last_moved, 0.75, 0.01);
}

TEST_F(ModelTest, FlappingIsCountedInFullButMeasuredBoundedly) {
  int measurements = 0;
  Ledger ledger(loop_, [&](const Ledger::Done& done) {
    ++measurements;
    done();
  });
  ledger.record(load(pool_of("ab")));
  for (int flap = 0; flap < 500; ++flap) {
    ledger.record(eject(0));
    pool_->backends()[0]->pardon();
    ledger.record(pool_->take_changes().at(0));
  }
  PoolReport report;
  ledger.record(load(pool_of("abc")), [&](const PoolReport& given) { report = given; });
  ASSERT_TRUE(run_until(loop_, [&] { return report.moved.has_value(); }));

  const Account& account = *ledger.accounts().at("app");
  EXPECT_LE(measurements, 5);
  EXPECT_EQ(account.totals[static_cast<size_t>(ChangeCause::health)].changes, 1000);
  EXPECT_NEAR(*report.moved, account.shares[2], 0.005);

  ledger.record({"app"});
  EXPECT_TRUE(run_until(loop_, [&] { return ledger.accounts().empty(); }));
}

TEST(Outcome, SurvivesJson) {
  const Outcome sent{.changes = {"watch: changed"}, .pools = {{"a\"b", {"added d"}, 0.25}, {"old", {"removed"}}}};
  const Outcome received = outcome_from_json(to_json(sent)).value();
  EXPECT_TRUE(received.ok());
  EXPECT_EQ(received.changes, sent.changes);
  EXPECT_EQ(received.pools.at(0).to_string(), "pool a\"b: added d; moved 25.0% of keys");
  EXPECT_EQ(received.pools.at(1).to_string(), "pool old: removed");
  EXPECT_FALSE(outcome_from_json(to_json({.problems = {"not UTF-8: \xff"}})).value().ok());
  EXPECT_FALSE(outcome_from_json("not found\n"));
}

}  // namespace
}  // namespace ringway::control
