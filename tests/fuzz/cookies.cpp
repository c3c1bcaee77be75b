// What keys and pins are read from: Cookie and Set-Cookie lines with their dates, Cache-Control, queries and paths.
#include "http/cookies.h"

#include "http/caching.h"
#include "http/date.h"
#include "http/uri.h"
#include "support.h"

namespace ringway::fuzz {
namespace {

std::string_view cookie_in(std::initializer_list<std::string_view> lines, std::string_view name) {
  http::Fields fields;
  for (const std::string_view line : lines) fields.add("Cookie", line);
  return http::find_cookie(fields, name);
}

void test_cookie(std::string_view line) {
  const std::string_view value = cookie_in({line}, "sid");
  REQUIRE(value == base::trim(value) && value.find(';') == std::string_view::npos);
  // HTTP/2 may cut the line at any semicolon, and no other cookie can hide one that follows it.
  std::string_view rest = line;
  const std::string_view first = base::take_until(rest, ';');
  REQUIRE(cookie_in({first, rest}, "sid") == value);
  const std::string longer = std::string(line) + "; sid=last";
  REQUIRE(cookie_in({longer}, "sid") == (value.empty() ? "last" : value));
}

void test_set_cookie(std::string_view line) {
  const auto cookie = http::SetCookie::parse(line);
  for (const std::string_view part : {cookie.name, cookie.value, cookie.domain, cookie.path}) {
    REQUIRE(part.find(';') == std::string_view::npos);
  }
  REQUIRE(cookie.path.empty() || cookie.path.starts_with('/'));
  REQUIRE(cookie.max_age != 0 || cookie.deletes(1'800'000'000));
  // The key that a response sets is the one that the next request brings.
  const std::string returned = std::string(cookie.name) + "=" + std::string(cookie.value);
  if (!cookie.name.empty()) REQUIRE(cookie_in({returned}, cookie.name) == cookie.value);
}

void test_date(std::string_view text) {
  const auto time = http::parse_cookie_date(text);
  if (time) REQUIRE(http::parse_cookie_date(http::format_date(*time)) == time);
}

void test_cache_control(std::string_view value) {
  http::Fields fields;
  fields.add("Cache-Control", value);
  std::string storage;
  http::make_private(fields, storage);
  REQUIRE(fields.size() == 1 && fields.begin()->value.starts_with("private"));
}

void test_query(std::string_view query) {
  std::string decoded = "before";
  std::string as_sent;
  const bool found = http::append_query_value(query, "sid", decoded);
  REQUIRE(http::append_query_value(query, "sid", as_sent, true) == found);
  REQUIRE(decoded.starts_with("before") && (decoded != "before") == found);
  REQUIRE(as_sent.find('&') == std::string::npos && query.find(as_sent) != std::string_view::npos);
}

void test_path(std::string_view path, http::Reading reading) {
  std::string normal;
  std::string again;
  http::normal_path(path, reading, normal);
  REQUIRE(normal.starts_with('/'));
  for (const char* dots : {"/./", "/../"}) REQUIRE((normal + "/").find(dots) == std::string::npos);
  http::normal_path(normal, reading, again);
  REQUIRE(again == normal);
  if (http::is_plain_path(path)) REQUIRE(normal == path);
}

}  // namespace

void test(std::string_view input) {
  const uint8_t choice = take_byte(input);
  switch (choice >> 4) {
    case 0: return test_cookie(input);
    case 1: return test_set_cookie(input);
    case 2: return test_date(input);
    case 3: return test_cache_control(input);
    case 4: return test_query(input);
    default:
      if (input.starts_with('/')) test_path(input, static_cast<http::Reading>(choice & http::loose));
  }
}

}  // namespace ringway::fuzz
