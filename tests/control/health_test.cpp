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
Health::Status feed(Health& health, std::string_view results) {
  for (const char result : results) health.on_check(result == '+');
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

}  // namespace
}  // namespace ringway::control
