// The keys under `pin`, what browsers demand of a cookie, and the pools in which a pin can work.
#include "config/pin.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/addresses.h"
#include "config/scalars.h"
#include "config/secrets.h"
#include "http/grammar.h"

namespace ringway::config {
namespace {

using When = Pin::When;

constexpr std::array<std::string_view, 3> kWhen{"issued", "always", "never"};
constexpr std::array<std::string_view, 3> kSameSite{"lax", "strict", "none"};

// Distinct pools get distinct names.
std::string default_cookie(std::string_view pool) {
  std::string cookie = "ringway_";
  for (const char c : pool) {
    if (http::kTokenChars.has(c) && c != '%') {
      cookie += c;
    } else {
      cookie += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return cookie;
}

std::optional<std::string> cookie_name(const Value& value) { return token(value, "cookie"); }

std::optional<std::string> cookie_path(const Value& value) {
  if (!url_path(value)) return std::nullopt;
  const std::string_view text = value.text();
  if (!std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f' && c != ';'; })) {
    return value.expected("a path in visible ASCII without \";\"", "percent-encode the rest, as in %20");
  }
  return std::string(text);
}

// Browsers keep no cookie for longer.
std::optional<Duration> cookie_age(const Value& value) { return duration_within(value, 1s, std::chrono::days(400)); }

// Browsers drop a cookie that lacks what its name or SameSite calls for.
void meet_demands(Mapping& keys, Pin& pin) {
  const auto demand = [&](std::string_view key, auto& target, const auto& needed, std::string_view cause) {
    if (target && *target != needed) keys.find(key)->reject(fmt::format("browsers refuse {}; remove this", cause));
    target = needed;
  };
  if (base::starts_with_ignore_case(pin.cookie, "__Host-")) {
    demand("secure", pin.secure, true, "a __Host- cookie that is not secure");
    demand("path", pin.path, std::string("/"), "a __Host- cookie whose path is not \"/\"");
    demand("domain", pin.domain, std::string(), "a __Host- cookie that has a domain");
  } else if (base::starts_with_ignore_case(pin.cookie, "__Secure-")) {
    demand("secure", pin.secure, true, "a __Secure- cookie that is not secure");
  }
  if (pin.same_site == SameSite::none) {
    demand("secure", pin.secure, true, "a cookie with \"same_site: none\" that is not secure");
  }
}

void read_keys(Mapping& keys, Pin& pin) {
  keys.read("when", pin.when, one_of<When>(kWhen));
  const auto read = [&](std::string_view key, auto& target, const auto& reader) {
    if (pin.when != When::never) {
      keys.read(key, target, reader);
    } else if (const auto value = keys.find(key)) {
      value->key().reject(fmt::format("\"{}\" has no effect with \"when: never\"; remove it", key));
    }
  };
  read("cookie", pin.cookie, cookie_name);
  read("domain", pin.domain, cookie_domain);
  read("path", pin.path, cookie_path);
  read("max_age", pin.max_age, cookie_age);
  read("secure", pin.secure, boolean);
  read("http_only", pin.http_only, boolean);
  read("same_site", pin.same_site, one_of<SameSite>(kSameSite));
  read("secret_file", pin.secrets, secret_file);
  meet_demands(keys, pin);
}

std::optional<Pin> pin_setting(const Value& value) {
  if (!value.is(Node::Kind::scalar)) return section(read_keys)(value);
  const auto when = one_of<When>(kWhen)(value);
  if (!when) return std::nullopt;
  return Pin{.when = *when};
}

// Why the pool's pin cannot work, or nothing.
std::string obstacle(const Pool& pool, bool key_is_known) {
  if (pool.strict) return "a strict pool never sends a key away from its owner; remove this or strict";
  if (!key_is_known) return "";
  bool has_cookie = false;
  for (const KeySource& source : pool.key) {
    for (const KeyPart& part : source) {
      if (part.kind != KeyPart::Kind::cookie) continue;
      has_cookie = true;
      if (part.name == pool.pin.cookie) {
        return fmt::format("the pool keys on the cookie {}; give the pin's cookie another name", quote(part.name));
      }
    }
  }
  if (has_cookie || pool.pin.when == When::always) return "";
  return R"("when: issued" follows a cookie that the pool keys on; add cookie:NAME to its key, or set "when: always")";
}

}  // namespace

std::optional<Value> read_pin(Mapping& keys, Pool& pool, bool key_is_known) {
  const std::optional<Value> value = keys.read("pin", pool.pin, pin_setting);
  if (pool.pin.cookie.empty()) pool.pin.cookie = default_cookie(pool.name);
  if (pool.pin.when == When::never) return value;
  const std::string cause = obstacle(pool, key_is_known);
  if (cause.empty()) return value;
  pool.pin.when = When::never;
  return value ? value->reject(cause) : std::nullopt;
}

}  // namespace ringway::config
