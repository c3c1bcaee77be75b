// Dates in fields, as Unix time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringway::http {

std::string format_date(int64_t time);

// Reads a cookie's Expires as loosely as browsers do (RFC 6265, 5.1.1).
std::optional<int64_t> parse_cookie_date(std::string_view text);

}  // namespace ringway::http
