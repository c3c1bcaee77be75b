#include "http/date.h"

#include <array>
#include <ctime>

#include "base/text.h"
#include "http/grammar.h"

namespace ringway::http {
namespace {

// Removes and returns the number at the front, if it has an allowed count of digits.
std::optional<int> take_number(std::string_view& text, size_t least, size_t most) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, base::is_digit));
  text.remove_prefix(digits.size());
  return digits.size() >= least && digits.size() <= most ? base::parse_integer<int>(digits) : std::nullopt;
}

struct DateParts {
  std::optional<int> seconds, day, month, year;

  void read(std::string_view token) {
    // A token is the first of these that it can be and that is still missing.
    const auto fill = [](std::optional<int>& part, std::optional<int> value) {
      if (part || !value) return false;
      part = value;
      return true;
    };
    const auto number = [token](size_t least, size_t most) {
      std::string_view rest = token;
      return take_number(rest, least, most);
    };
    if (!fill(seconds, read_time(token)) && !fill(day, number(1, 2)) && !fill(month, read_month(token))) {
      fill(year, number(2, 4));
    }
  }

  static std::optional<int> read_time(std::string_view token) {
    int total = 0;
    for (const int limit : {24, 60, 60}) {
      std::string_view part = base::take_until(token, ':');
      const std::optional<int> number = take_number(part, 1, 2);
      if (!number || *number >= limit) return std::nullopt;
      total = total * 60 + *number;
    }
    return total;
  }

  static std::optional<int> read_month(std::string_view token) {
    constexpr std::string_view kMonths = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (int month = 0; month < 12; ++month) {
      if (base::starts_with_ignore_case(token, kMonths.substr(month * 3, 3))) return month;
    }
    return std::nullopt;
  }
};

}  // namespace

std::string format_date(int64_t time) {
  const std::time_t seconds = time;
  std::tm parts{};
  std::array<char, 40> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&seconds, &parts))};
}

std::optional<int64_t> parse_cookie_date(std::string_view text) {
  static constexpr CharSet kDateChars(":");
  DateParts parts;
  while (!text.empty()) {
    const std::string_view token(text.begin(),
                                 std::ranges::find_if_not(text, [](char c) { return kDateChars.has(c); }));
    parts.read(token);
    text.remove_prefix(std::min(token.size() + 1, text.size()));
  }
  if (!parts.seconds || !parts.day || !parts.month || !parts.year) return std::nullopt;
  const int year = *parts.year + (*parts.year < 70 ? 2000 : *parts.year < 100 ? 1900 : 0);
  if (*parts.day < 1 || *parts.day > 31 || year < 1601) return std::nullopt;
  std::tm date{.tm_mday = *parts.day, .tm_mon = *parts.month, .tm_year = year - 1900};
  return timegm(&date) + *parts.seconds;
}

}  // namespace ringway::http
