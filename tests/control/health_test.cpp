// The health of one backend, with time passed in.
#include "control/health.h"

#include <gtest/gtest.h>

namespace ringway::control {
namespace {

using namespace std::chrono_literals;
using base::Cause;
using enum Health::Status;

constexpr base::Time kStart{1h};

config::Pool unchecked_pool() { return {.health = {.type = config::Health::Type::none}}; }

// '+' is a check that passes and '-' one that fails.
Health::Status feed(Health& health, std::string_view results, base::Time now = kStart) {
  for (const char result : results) health.on_check(result == '+', now);
  return health.status();
}

Health after(std::string_view results, const config::Pool& pool = {}) {
  Health health(pool);
  health.on_resolved();
  feed(health, results);
  return health;
}

TEST(Health, UnresolvedIsDownEvenWithoutChecks) {
  Health health(unchecked_pool());
  EXPECT_EQ(health.status(), unresolved);
  health.on_resolved();
  EXPECT_EQ(health.status(), up);
}

TEST(Health, FirstResultDecidesAtOnce) {
  EXPECT_EQ(after("").status(), unchecked);
  EXPECT_EQ(after("+").status(), up);
  EXPECT_EQ(after("-").status(), failing);
}

TEST(Health, FirstResultOverrulesPresumption) {
  Health health = after("");
  health.presume_up();
  EXPECT_EQ(health.status(), up);
  EXPECT_EQ(feed(health, "-"), failing);
  health.presume_up();
  EXPECT_EQ(health.status(), failing);
}

TEST(Health, RiseAndFallCountResultsInARow) {
  const config::Pool pool{.health = {.rise = 3, .fall = 2}};
  EXPECT_EQ(after("+-+-+-", pool).status(), up);
  EXPECT_EQ(after("+--", pool).status(), failing);
  EXPECT_EQ(after("+--++-++", pool).status(), failing);
  EXPECT_EQ(after("+--+++", pool).status(), up);
}

TEST(Health, ChecksEndAnEjectionForConnects) {
  Health health = after("+");
  health.eject(Cause::connect_error, kStart);
  health.on_time(kStart + 1h);
  EXPECT_EQ(feed(health, "+-+"), ejected);
  EXPECT_EQ(feed(health, "+"), up);
}

TEST(Health, WithoutChecksTimeEndsAnEjectionForConnects) {
  Health health = after("", unchecked_pool());
  health.eject(Cause::connect_timeout, kStart);
  health.on_time(kStart + 9999ms);
  EXPECT_EQ(health.status(), ejected);
  health.on_time(kStart + 10s);
  EXPECT_EQ(health.status(), up);
}

TEST(Health, ChecksDoNotEndAnEjectionForTimeouts) {
  Health health = after("+");
  health.eject(Cause::response_timeout, kStart);
  EXPECT_EQ(feed(health, "+++++"), ejected);
  health.eject(Cause::response_timeout, kStart + 5s);
  health.on_time(kStart + 10s);
  EXPECT_EQ(health.status(), up);
}

TEST(Health, TheEndOfAnEjectionDoesNotOverruleChecks) {
  Health health = after("+");
  health.eject(Cause::response_timeout, kStart);
  feed(health, "--");
  health.on_time(kStart + 10s);
  EXPECT_EQ(health.status(), failing);
}

TEST(Health, TurningChecksOffStrandsNoBackend) {
  Health failed = after("-");
  failed.configure(unchecked_pool());
  EXPECT_EQ(failed.status(), up);

  Health out = after("+");
  out.eject(Cause::connect_error, kStart);
  out.configure(unchecked_pool());
  EXPECT_EQ(out.deadline(), kStart + 10s);
}

// Fails the checks of a backend that is up, passes them at once, and waits until it is up again.
base::Duration flap(Health& health, base::Time& now) {
  const base::Time fell = now;
  feed(health, "--++", now);
  if (health.status() == held) {
    now = health.deadline().value_or(now);
    health.on_time(now - 1ms);
    EXPECT_EQ(health.status(), held);
    health.on_time(now);
  }
  EXPECT_EQ(health.status(), up);
  return std::chrono::floor<base::Duration>(now - fell);
}

TEST(Flapping, HoldDoublesUpToItsCapAndAQuietWindowResetsIt) {
  Health health = after("+");
  base::Time now = kStart;
  for (const auto hold : {0s, 8s, 16s, 32s, 64s}) EXPECT_EQ(flap(health, now), hold);
  for (int more = 0; more < 100; ++more) EXPECT_EQ(flap(health, now), 2min);
  now += 1min;
  EXPECT_EQ(flap(health, now), 0s);
  now += 59s;
  EXPECT_EQ(flap(health, now), 8s);
}

TEST(Flapping, ZeroTurnsItOff) {
  Health health = after("+", {.flapping = {.max_backoff = 0s}});
  base::Time now = kStart;
  for (int flaps = 0; flaps < 3; ++flaps) EXPECT_EQ(flap(health, now), 0s);
}

TEST(Flapping, WithoutChecksTheEjectionIsWhatDoubles) {
  Health health = after("", unchecked_pool());
  health.eject(Cause::connect_error, kStart);
  health.on_time(kStart + 10s);
  health.eject(Cause::connect_error, kStart + 11s);
  health.on_time(kStart + 21s);
  EXPECT_EQ(health.status(), held);
  EXPECT_TRUE(health.is_ejected());
  EXPECT_EQ(health.deadline(), kStart + 31s);
  health.pardon(kStart + 22s);
  EXPECT_EQ(health.status(), up);
}

TEST(Flapping, NeitherTheEndOfAHoldNorAPardonOverrulesChecks) {
  Health health = after("+--++--");
  health.on_time(kStart + 8s);
  health.pardon(kStart + 8s);
  EXPECT_EQ(health.status(), failing);
  EXPECT_EQ(feed(health, "++", kStart + 9s), up);
}

}  // namespace
}  // namespace ringway::control
