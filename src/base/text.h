// ASCII text handling that ignores the locale and never allocates on the data path.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace ringway::base {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool equals_ignore_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

constexpr bool starts_with_ignore_case(std::string_view text, std::string_view prefix) {
  return equals_ignore_case(text.substr(0, prefix.size()), prefix);
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes and returns what stands before the first separator, or all of `rest` if there is none.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
  const size_t at = rest.find(separator);
  const std::string_view first = rest.substr(0, at);
  rest.remove_prefix(at == std::string_view::npos ? rest.size() : at + 1);
  return first;
}

// Copies the text and returns its end. libstdc++ 12's std::ranges::copy would go byte by byte.
constexpr char* put(char* at, std::string_view text) { return at + text.copy(at, text.size()); }

// The number that all of `text` spells, if it fits the type.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int radix = 10) {
  Integer value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, radix);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

std::string lower_case(std::string_view text);

// `text` with control characters spelled as \xNN, so that it cannot forge a log line or steer a terminal.
std::string printable(std::string_view text);

}  // namespace ringway::base
