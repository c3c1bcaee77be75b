// Pins. None holds without the secret, one that holds cannot add to a header, and a sealed one opens as it was sealed.
#include "route/pins.h"

#include "support.h"

namespace ringway::fuzz {
namespace {

constexpr int64_t kNow = 1'800'000'000;

route::Pins pins_with(std::vector<std::string> secrets) {
  config::Pool pool{.backends = {{"a"}, {"b"}}};
  pool.pin.secrets = std::move(secrets);
  return route::Pins(pool);
}

bool is_attribute(std::string_view text) { return is_field_value(text) && text.find(';') == std::string_view::npos; }

route::PinScope take_scope(std::string_view& input) {
  const uint8_t flags = take_byte(input);
  route::PinScope scope{.secure = (flags & 1) != 0, .http_only = (flags & 2) != 0, .partitioned = (flags & 4) != 0};
  if (const int same_site = flags >> 6) scope.same_site = static_cast<config::SameSite>(same_site - 1);
  for (int i = 0; i < 4; ++i) scope.expires = scope.expires << 8 | take_byte(input);
  scope.domain = take_line(input);
  scope.path = take_line(input);
  return scope;
}

}  // namespace

void test(std::string_view input) {
  static const route::Pins old = pins_with({"the old secret"});
  static const route::Pins rotated = pins_with({"the new secret", "the old secret"});
  static const route::Pins stranger = pins_with({"another secret"});
  REQUIRE(!stranger.open(input, "key", kNow, nullptr));

  // Where there is no secret, anybody can seal any scope.
  const route::PinScope scope = take_scope(input);
  const std::string_view key = take_line(input);
  std::string pin = old.seal("b", key, scope);
  REQUIRE(is_attribute(pin) && !stranger.open(pin, key, kNow, nullptr));
  route::PinScope carried;
  const auto opened = rotated.open(pin, key, kNow, &carried);
  const bool alive = scope.expires == 0 || scope.expires > kNow;
  const bool fits = scope.domain.size() <= 1024 && scope.path.size() <= 1024;
  if (alive && fits && is_attribute(scope.domain) && is_attribute(scope.path)) REQUIRE(opened && carried == scope);
  if (!opened) return;
  REQUIRE(alive && is_attribute(carried.domain) && is_attribute(carried.path));
  REQUIRE(opened->backend == 1 && opened->outdated && opened->bound == !key.empty());
  REQUIRE(rotated.open(pin, std::string(key) + "x", kNow, nullptr).has_value() == key.empty());

  const std::string intact = pin;
  const size_t at = take_byte(input) % pin.size();
  const size_t length = take_byte(input);
  // Only a few bytes, since the fuzzer learns whole pins from the comparison below.
  pin.replace(at, length, input.substr(0, 4));
  REQUIRE(rotated.open(pin, key, kNow, nullptr).has_value() == (pin == intact));
}

}  // namespace ringway::fuzz
