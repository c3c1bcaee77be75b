// Reading the cookies of a request, and those that a response sets.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "http/fields.h"

namespace ringway::http {

// The first non-empty value that `accept` takes, of the cookies with exactly this name on any Cookie line; or empty.
std::string_view find_cookie(const Fields& fields, std::string_view name,
                             base::FunctionRef<bool(std::string_view)> accept);
std::string_view find_cookie(const Fields& fields, std::string_view name);

// A Set-Cookie line as a browser reads it. Attributes that a browser would ignore are absent.
struct SetCookie {
  std::string_view name;
  std::string_view value;
  std::string_view domain;
  std::string_view path;
  std::string_view same_site;
  std::optional<int64_t> max_age;
  std::optional<int64_t> expires;
  bool secure = false;
  bool http_only = false;
  bool partitioned = false;

  static std::string_view name_in(std::string_view line);
  static SetCookie parse(std::string_view line);

  // None for a cookie that lasts until the browser closes.
  std::optional<int64_t> expiry(int64_t now) const { return max_age ? now + *max_age : expires; }
  bool deletes(int64_t now) const { return value.empty() || expiry(now).value_or(INT64_MAX) <= now; }
};

// The Path of a cookie that has none, when it answers a request for this path.
std::string_view default_cookie_path(std::string_view request_path);

}  // namespace ringway::http
