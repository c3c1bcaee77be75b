#include "route/pins.h"

#include <gtest/gtest.h>

#include <random>

namespace ringway::route {
namespace {

constexpr int64_t kNow = 1'800'000'000;

Pins pins_with(std::vector<std::string> secrets, const std::vector<std::string>& names = {"a", "b"}) {
  config::Pool pool;
  pool.pin.secrets = std::move(secrets);
  for (const std::string& name : names) pool.backends.push_back({name});
  return Pins(pool);
}

PinScope full_scope() { return {"example.com", "/shop", 1'900'000'000, config::SameSite::strict, true, true, true}; }

// Browsers hold these, so they must never change.
TEST(Pins, HaveAFrozenFormat) {
  EXPECT_EQ(pins_with({""}).seal("b", "session-1", {.path = "/"}), "AQG0wBz5tPd8TgAAAAA7Lw1mdQsr57z6");
  EXPECT_EQ(pins_with({"0123456789abcdef"}).seal("a", "", full_scope()),
            "AS68u1i0O8iUrQCzP3FleGFtcGxlLmNvbTsvc2hvcG0Q4DctcyJB");
}

TEST(Pins, CarryTheirBackendAndScope) {
  const std::string pin = pins_with({""}).seal("b", "key", full_scope());
  PinScope scope;
  EXPECT_EQ(pins_with({""}, {"b", "c", "a"}).open(pin, "key", kNow, &scope).value().backend, 0U);
  EXPECT_EQ(scope, full_scope());
  EXPECT_EQ(pins_with({""}, {"a"}).open(pin, "key", kNow, nullptr).value().backend, ring::kNobody);
}

TEST(Pins, HoldOnlyWithTheirKeyAndUntilTheyExpire) {
  const Pins pins = pins_with({""});
  const std::string pin = pins.seal("a", "key", full_scope());
  EXPECT_FALSE(pins.open(pin, "other", kNow, nullptr));
  EXPECT_FALSE(pins.open(pin, "", kNow, nullptr));
  EXPECT_FALSE(pins.open(pin, "key", full_scope().expires, nullptr));
}

TEST(Pins, HaveOneSpelling) {
  const Pins pins = pins_with({""});
  std::string pin = pins.seal("a", "key", {.path = "/??????"});
  ASSERT_TRUE(pins.open(pin, "key", kNow, nullptr));
  pin.at(pin.find('_')) = '\xEA';
  EXPECT_FALSE(pins.open(pin, "key", kNow, nullptr));
}

TEST(Pins, NeedOneOfTheSecrets) {
  const std::string pin = pins_with({"old"}).seal("b", "key", {});
  EXPECT_FALSE(pins_with({"new"}).open(pin, "key", kNow, nullptr));
  const Pins::Opened opened = pins_with({"new", "old"}).open(pin, "key", kNow, nullptr).value();
  EXPECT_EQ(opened.backend, 1U);
  EXPECT_TRUE(opened.outdated);
}

TEST(Pins, CannotSmuggleAttributesOrLines) {
  const Pins pins = pins_with({""});
  for (const char* path : {"/\r\nX: y", "/; Domain=x"}) {
    EXPECT_FALSE(pins.open(pins.seal("a", "key", {.path = path}), "key", kNow, nullptr));
  }
}

TEST(Pins, AnyDamageVoidsThem) {
  const Pins pins = pins_with({"secret"});
  const std::string pin = pins.seal("a", "key", full_scope());
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string damaged = pin;
    damaged[random() % pin.size()] = static_cast<char>(random() % 128);
    if (round % 2 == 0) damaged.resize(random() % (2 * pin.size()), 'A');
    ASSERT_EQ(pins.open(damaged, "key", kNow, nullptr).has_value(), damaged == pin) << damaged;
  }
}

}  // namespace
}  // namespace ringway::route
