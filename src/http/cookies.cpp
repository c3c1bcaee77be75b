#include "http/cookies.h"

#include <algorithm>

#include "base/text.h"
#include "http/date.h"

namespace ringway::http {
namespace {

using base::equals_ignore_case;

constexpr size_t kMaxAttributeBytes = 1024;

std::optional<int64_t> parse_max_age(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  if (digits.empty() || !std::ranges::all_of(digits, base::is_digit)) return std::nullopt;
  return negative ? 0 : base::parse_integer<uint32_t>(digits).value_or(UINT32_MAX);
}

void read_attribute(std::string_view name, std::string_view value, SetCookie& cookie) {
  if (equals_ignore_case(name, "domain")) {
    if (!value.empty()) cookie.domain = value;
  } else if (equals_ignore_case(name, "path")) {
    cookie.path = value.starts_with('/') ? value : "";
  } else if (equals_ignore_case(name, "samesite")) {
    cookie.same_site = value;
  } else if (equals_ignore_case(name, "max-age")) {
    if (const auto seconds = parse_max_age(value)) cookie.max_age = seconds;
  } else if (equals_ignore_case(name, "expires")) {
    if (const auto time = parse_cookie_date(value)) cookie.expires = time;
  } else {
    cookie.secure |= equals_ignore_case(name, "secure");
    cookie.http_only |= equals_ignore_case(name, "httponly");
    cookie.partitioned |= equals_ignore_case(name, "partitioned");
  }
}

// Most pairs differ in their first letter, which is cheaper to find out than with memcmp.
std::string_view value_if_named(std::string_view pair, std::string_view name) {
  while (!pair.empty() && base::is_blank(pair.front())) pair.remove_prefix(1);
  const auto [after, missing] = std::ranges::mismatch(pair, name);
  if (missing != name.end()) return {};
  pair = base::trim({after, pair.end()});
  return pair.starts_with('=') ? base::trim(pair.substr(1)) : "";
}

}  // namespace

std::string_view find_cookie(const Fields& fields, std::string_view name,
                             base::FunctionRef<bool(std::string_view)> accept) {
  for (const Field& field : fields) {
    if (field.id != Name::cookie) continue;
    for (std::string_view rest = field.value; !rest.empty();) {
      const std::string_view value = value_if_named(base::take_until(rest, ';'), name);
      if (!value.empty() && accept(value)) return value;
    }
  }
  return {};
}

std::string_view find_cookie(const Fields& fields, std::string_view name) {
  return find_cookie(fields, name, [](std::string_view) { return true; });
}

std::string_view SetCookie::name_in(std::string_view line) {
  const size_t end = line.find_first_of("=;");
  return end != std::string_view::npos && line[end] == '=' ? base::trim(line.substr(0, end)) : "";
}

SetCookie SetCookie::parse(std::string_view line) {
  SetCookie cookie{name_in(line)};
  std::string_view pair = base::take_until(line, ';');
  base::take_until(pair, '=');
  cookie.value = base::trim(pair);
  while (!line.empty()) {
    std::string_view value = base::take_until(line, ';');
    const std::string_view name = base::trim(base::take_until(value, '='));
    value = base::trim(value);
    if (value.size() <= kMaxAttributeBytes) read_attribute(name, value, cookie);
  }
  return cookie;
}

std::string_view default_cookie_path(std::string_view request_path) {
  const size_t slash = request_path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : request_path.substr(0, slash);
}

}  // namespace ringway::http
