#include "route/pinning.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "http/caching.h"
#include "http/date.h"

namespace ringway::route {
namespace {

using config::Pin;

// Pins of several scopes may come together. Each costs a hash of the key, so their number is bounded.
constexpr unsigned kMostPinsTried = 4;
constexpr size_t kMostCookiesMirrored = 8;
constexpr size_t kMaxPathBytes = 1024;
// In the order of config::SameSite.
constexpr auto kSameSite = std::to_array<std::string_view>({"Lax", "Strict", "None"});

bool keys_on(const config::Pool& pool, std::string_view cookie) {
  return std::ranges::any_of(pool.key, [&](const config::KeySource& source) { return has_cookie(source, cookie); });
}

bool sets_key(const config::Pool& pool, const http::Field& field) {
  return field.id == http::Name::set_cookie && keys_on(pool, http::SetCookie::name_in(field.value));
}

std::string_view binding(const Key& key) { return key.source != nullptr && has_cookie(*key.source) ? key.bytes : ""; }

uint32_t clamp_time(int64_t time) { return static_cast<uint32_t>(std::clamp<int64_t>(time, 1, UINT32_MAX)); }

PinScope overridden(PinScope scope, const Pin& settings, int64_t now) {
  scope.domain = settings.domain.value_or(scope.domain);
  scope.path = settings.path.value_or(scope.path);
  if (settings.max_age) scope.expires = clamp_time(now + settings.max_age->count() / 1000);
  if (settings.same_site) scope.same_site = settings.same_site;
  scope.secure = settings.secure.value_or(scope.secure);
  scope.http_only = settings.http_only.value_or(scope.http_only);
  return scope;
}

PinScope scope_of(const http::SetCookie& cookie, int64_t now) {
  PinScope scope{std::string(cookie.domain), std::string(cookie.path)};
  if (const auto expiry = cookie.expiry(now)) scope.expires = clamp_time(*expiry);
  for (size_t i = 0; i < kSameSite.size(); ++i) {
    if (base::equals_ignore_case(cookie.same_site, kSameSite[i])) scope.same_site = static_cast<config::SameSite>(i);
  }
  scope.secure = cookie.secure;
  scope.http_only = cookie.http_only;
  scope.partitioned = cookie.partitioned;
  return scope;
}

// The browser derives the path of a cookie that has none from this request; a later pin must name it.
PinScope with_explicit_path(PinScope scope, const http::Request& request) {
  if (!scope.path.empty()) return scope;
  const std::string_view path = http::default_cookie_path(request.path());
  scope.path = path.size() <= kMaxPathBytes && path.find(';') == std::string_view::npos ? path : "/";
  return scope;
}

// Whether a browser takes a cookie with the second scope for the one that it holds with the first.
bool same_place(const PinScope& held, const PinScope& set, const http::Request& request) {
  const auto bare = [](std::string_view domain) { return domain.substr(domain.starts_with('.') ? 1 : 0); };
  return base::equals_ignore_case(bare(held.domain), bare(set.domain)) &&
         held.path == with_explicit_path(set, request).path;
}

// What the browser will be left with: the last line for each name and scope, in order. A deletion has no value.
std::vector<http::SetCookie> key_cookies(const config::Pool& pool, const http::Response& response, int64_t now) {
  std::vector<http::SetCookie> cookies;
  for (const http::Field& field : response.fields) {
    if (!sets_key(pool, field)) continue;
    http::SetCookie cookie = http::SetCookie::parse(field.value);
    if (cookie.deletes(now)) cookie.value = {};
    std::erase_if(cookies, [&](const http::SetCookie& earlier) {
      return earlier.name == cookie.name && earlier.domain == cookie.domain && earlier.path == cookie.path;
    });
    if (cookies.size() == kMostCookiesMirrored) cookies.erase(cookies.begin());
    cookies.push_back(cookie);
  }
  return cookies;
}

struct Lifetime {
  bool max_age = true;
  bool expires = true;
};

std::string set_cookie_line(std::string_view name, std::string_view value, const PinScope& scope, int64_t now,
                            Lifetime shown = {}) {
  std::string line = fmt::format("{}={}", name, value);
  if (!scope.domain.empty()) line += "; Domain=" + scope.domain;
  if (!scope.path.empty()) line += "; Path=" + scope.path;
  if (scope.expires != 0 && shown.max_age)
    line += fmt::format("; Max-Age={}", std::max<int64_t>(scope.expires - now, 0));
  if (scope.expires != 0 && shown.expires) line += "; Expires=" + http::format_date(scope.expires);
  if (scope.secure) line += "; Secure";
  if (scope.http_only) line += "; HttpOnly";
  if (scope.same_site) line.append("; SameSite=").append(kSameSite[static_cast<size_t>(*scope.same_site)]);
  if (scope.partitioned) line += "; Partitioned";
  return line;
}

}  // namespace

PinFound find_pin(const Pool& pool, const http::Request& request, const Key& key, int64_t now, PinScope* scope) {
  const Pin& settings = pool.config->pin;
  std::optional<Pins::Opened> found;
  unsigned tried = 0;
  http::find_cookie(request.fields, settings.cookie, [&](std::string_view value) {
    found = pool.pins->open(value, binding(key), now, scope);
    if (found && !found->bound && settings.when != Pin::When::always) found.reset();
    return ++tried == kMostPinsTried || found;
  });
  return {found, tried > 0 && !found};
}

bool sets_key_cookie(const config::Pool& pool, const http::Response& response) {
  return response.fields.has(http::Name::set_cookie) &&
         std::ranges::any_of(response.fields, [&](const http::Field& field) { return sets_key(pool, field); });
}

std::optional<PinEvent> Pinner::add_pins(const Visit& visit, http::Response& response) {
  const Pool& pool = visit.pool;
  const Pin& settings = pool.config->pin;
  std::string storage;
  const Key key = find_key(*pool.config, visit.traffic, storage);
  PinScope scope;
  const std::optional<Pins::Opened> pin = find_pin(pool, *visit.traffic.request, key, visit.now, &scope).pin;
  // One retry elsewhere does not move a session whose backend is still there.
  const bool known = pin && pin->backend != ring::kNobody;
  const std::string_view pinned = known ? std::string_view((*pool.backends)[pin->backend].name) : "";
  const std::string_view keeper = known && pool.takes_pins(pin->backend) ? pinned : visit.backend;

  lines_.clear();
  std::vector<http::SetCookie> cookies;
  for (const http::SetCookie& cookie : key_cookies(*pool.config, response, visit.now)) {
    if (!cookie.value.empty()) {
      cookies.push_back(cookie);
    } else if (!pin || same_place(scope, overridden(scope_of(cookie, visit.now), settings, visit.now),
                                  *visit.traffic.request)) {
      cookies.insert(cookies.begin(), cookie);
    } else {
      // Applications clear cookies of old scopes, which leaves the session's own alone.
      mirror(visit, cookie, {}, {});
    }
  }
  std::string next_storage;
  const Key next = find_key(*pool.config, visit.traffic, next_storage, cookies);

  bool issued = false;
  bool deleted = false;
  for (const http::SetCookie& cookie : cookies) {
    const bool is_next_key = next.source != nullptr && has_cookie(*next.source, cookie.name);
    if (!is_next_key && (!cookie.value.empty() || !binding(next).empty())) continue;
    mirror(visit, cookie, next.bytes == binding(key) ? keeper : visit.backend, next.bytes);
    (cookie.value.empty() ? deleted : issued) = true;
  }
  if (!issued && !deleted) {
    // When one key cookie goes and another remains, the session stays where it is.
    const bool rekeyed = pin && pin->bound && binding(next) != binding(key);
    if (pin && (keeper != pinned || pin->outdated || rekeyed)) {
      add_line(visit, keeper, pin->bound ? binding(next) : "", scope);
      issued = true;
    } else if (!pin && settings.when == Pin::When::always) {
      add_line(visit, visit.backend, {}, overridden({.path = "/", .http_only = true}, settings, visit.now));
      issued = true;
    }
  }

  for (const std::string& line : lines_) response.fields.add(http::Name::set_cookie, "Set-Cookie", line);
  if (!lines_.empty()) http::make_private(response.fields, cache_control_);
  if (!issued) return std::nullopt;
  return pin && keeper != pinned ? PinEvent::moved : PinEvent::issued;
}

void Pinner::mirror(const Visit& visit, const http::SetCookie& cookie, std::string_view backend, std::string_view key) {
  const Pin& settings = visit.pool.config->pin;
  PinScope scope = overridden(scope_of(cookie, visit.now), settings, visit.now);
  if (cookie.value.empty()) {
    scope.expires = clamp_time(0);
    lines_.push_back(set_cookie_line(settings.cookie, {}, scope, visit.now));
    return;
  }
  const std::string value = visit.pool.pins->seal(backend, key, with_explicit_path(scope, *visit.traffic.request));
  const Lifetime shown{cookie.max_age || settings.max_age, cookie.expires && !settings.max_age};
  lines_.push_back(set_cookie_line(settings.cookie, value, scope, visit.now, shown));
}

void Pinner::add_line(const Visit& visit, std::string_view backend, std::string_view key, const PinScope& scope) {
  const std::string value = visit.pool.pins->seal(backend, key, scope);
  lines_.push_back(set_cookie_line(visit.pool.config->pin.cookie, value, scope, visit.now));
}

}  // namespace ringway::route
