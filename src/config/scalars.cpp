// The syntax of single values. Quotes never change a value's meaning, and numbers are always decimal.
#include "config/scalars.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "base/text.h"
#include "config/bounds.h"
#include "config/encoding.h"
#include "config/mapping.h"
#include "http/grammar.h"

namespace ringway::config {
namespace {

struct Unit {
  std::string_view name;
  uint32_t scale;
};

constexpr std::array<Unit, 5> kTimeUnits{{{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};
constexpr std::array<Unit, 5> kSizeUnits{{{"", 1}, {"B", 1}, {"KiB", 1024}, {"MiB", kMiB}, {"GiB", 1024 * kMiB}}};
constexpr std::string_view kNumberCharacters = "0123456789.";
constexpr std::chrono::days kLongest(30);

std::string_view take(std::string_view& rest, size_t length) {
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(taken.size());
  return taken;
}

// Removes a number and its unit from the front of `rest`.
std::optional<double> take_quantity(std::string_view& rest, std::span<const Unit> units) {
  const auto number = parse_number(take(rest, rest.find_first_not_of(kNumberCharacters)));
  const std::string_view typed = base::trim(take(rest, rest.find_first_of(kNumberCharacters)));
  for (const Unit& unit : units) {
    if (number && base::equals_ignore_case(typed, unit.name)) return *number * unit.scale;
  }
  return std::nullopt;
}

// In the largest unit that leaves a whole number.
std::string spell(uint64_t amount, std::span<const Unit> units) {
  const auto unit = std::find_if(units.rbegin(), units.rend(), [&](const Unit& u) { return amount % u.scale == 0; });
  return fmt::format("{}{}", amount / unit->scale, unit->name);
}

// The two ways in which double-quoted text can go beyond ASCII.
struct BeyondAscii {
  bool bytes = false;
  bool characters = false;
};

BeyondAscii scan_beyond_ascii(std::string_view spelling) {
  BeyondAscii found;
  for (size_t i = 0; i + 1 < spelling.size(); ++i) {
    if (static_cast<unsigned char>(spelling[i]) >= 0x80) found.characters = true;
    if (spelling[i] != '\\') continue;
    const char escape = spelling[++i];
    const size_t digits = escape == 'x' ? 2 : escape == 'u' ? 4 : escape == 'U' ? 8 : 0;
    if (base::parse_integer<uint32_t>(spelling.substr(i + 1, digits), 16) >= 0x80U) {
      (escape == 'x' ? found.bytes : found.characters) = true;
    }
  }
  return found;
}

// YAML reads \xNN as the character U+00NN, which from 0x80 on is two bytes of UTF-8.
std::string characters_to_bytes(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    char byte = text[i];
    if (character_bytes(text.substr(i)) == 2) byte = static_cast<char>((byte & 0x03) << 6 | (text[++i] & 0x3F));
    result += byte;
  }
  return result;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<bool> parse_boolean(std::string_view text) {
  constexpr std::array<std::string_view, 6> kWords{"false", "true", "no", "yes", "off", "on"};
  const std::optional<size_t> index = find_word(text, kWords);
  if (!index) return std::nullopt;
  return *index % 2 == 1;
}

std::optional<bool> boolean(const Value& value) {
  if (const auto on = parse_boolean(value.text())) return on;
  return value.expected("true or false");
}

std::optional<uint32_t> Integer::operator()(const Value& value) const {
  // Some JSON writers spell 2 as 2.0.
  const auto number = parse_number(value.text());
  if (number && *number >= least && *number <= most && *number == std::floor(*number))
    return static_cast<uint32_t>(*number);
  return value.expected(fmt::format("a whole number from {} to {}", least, most));
}

std::optional<double> Number::operator()(const Value& value) const {
  const auto number = parse_number(value.text());
  if (number && *number >= least && *number <= most) return number;
  return value.expected(fmt::format("a number from {} to {}", least, most));
}

std::optional<uint64_t> size_within(const Value& value, uint64_t least, uint64_t most) {
  std::string_view rest = value.text();
  const std::optional<double> size = take_quantity(rest, kSizeUnits);
  if (!size || !rest.empty()) return value.expected("a size in B, KiB, MiB or GiB, such as 64KiB");
  if (*size >= static_cast<double>(least) && *size <= static_cast<double>(most)) return std::llround(*size);
  return value.expected(fmt::format("a size from {} to {}", spell(least, kSizeUnits), spell(most, kSizeUnits)));
}

std::optional<uint32_t> Size::operator()(const Value& value) const {
  const auto size = size_within(value, least, most);
  return size ? std::optional(static_cast<uint32_t>(*size)) : std::nullopt;
}

std::optional<double> NumberAbove::operator()(const Value& value) const {
  const auto number = parse_number(value.text());
  if (number && *number > floor && *number <= most) return number;
  return value.expected(fmt::format("a number above {}, up to {}", floor, most));
}

std::optional<double> parse_share(std::string_view text) {
  const bool percent = text.ends_with('%');
  const auto number = parse_number(percent ? base::trim(text.substr(0, text.size() - 1)) : text);
  if (!number || *number < 0 || *number > (percent ? 100 : 1)) return std::nullopt;
  return percent ? *number / 100 : *number;
}

std::optional<double> share(const Value& value) {
  if (const auto part = parse_share(value.text()); part > 0.0) return part;
  return value.expected("a share above 0 and up to 1, such as 0.5 or 50%");
}

std::optional<double> share_or_zero(const Value& value) {
  if (const auto part = parse_share(value.text())) return part;
  return value.expected("a share from 0 to 1, such as 0.2 or 20%");
}

std::optional<double> parse_milliseconds(std::string_view text) {
  double total = 0;
  do {
    const auto part = take_quantity(text, kTimeUnits);
    if (!part) return std::nullopt;
    total += *part;
  } while (!text.empty());
  return total;
}

std::optional<base::Duration> duration_within(const Value& value, base::Duration least, std::chrono::days most) {
  const std::optional<double> bare = parse_number(value.text());
  if (bare > 0.0) return value.reject(fmt::format("{0} needs a unit, as in {0}s or {0}ms", excerpt(value.text())));
  const std::optional<double> total = bare == 0.0 ? bare : parse_milliseconds(value.text());
  if (!total) return value.expected("a duration such as 500ms, 2s, 5m or 1h");
  if (*total > static_cast<double>(base::Duration(most).count())) {
    return value.expected(fmt::format("at most {} days", most.count()));
  }
  if (*total < static_cast<double>(least.count())) {
    return value.expected("at least " + spell(static_cast<uint32_t>(least.count()), kTimeUnits));
  }
  return base::Duration(std::llround(*total));
}

std::optional<base::Duration> duration(const Value& value) {
  return duration_within(value, base::Duration(1), kLongest);
}

std::optional<base::Duration> duration_or_zero(const Value& value) { return duration_within(value, {}, kLongest); }

std::optional<base::Duration> duration_or_off(const Value& value) {
  return value.is_off() ? base::Duration() : duration_or_zero(value);
}

std::optional<size_t> find_word(std::string_view text, std::span<const std::string_view> words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (base::equals_ignore_case(text, words[i])) return i;
  }
  return std::nullopt;
}

std::optional<size_t> word_index(const Value& value, std::span<const std::string_view> words) {
  if (const auto index = find_word(value.text(), words)) return index;
  return value.expected(alternatives(words), suggestion(value.text(), words));
}

std::optional<std::string> name(const Value& value) {
  const std::string_view text = value.text();
  if (text.empty()) return value.expected("a name");
  if (text.size() > kMaxNameBytes) return value.expected(fmt::format("a name of at most {} bytes", kMaxNameBytes));
  if (!is_utf8(text)) return value.expected("a name in UTF-8", "save the file as UTF-8");
  if (base::printable(text) != text) return value.expected("a name without control characters");
  return std::string(text);
}

std::optional<std::string> token(const Value& value, std::string_view what) {
  const std::string_view text = value.text();
  if (!text.empty() && text.size() <= kMaxNameBytes && http::kTokenChars.has_all(text)) return std::string(text);
  return value.expected(fmt::format("a {} name", what), "it has up to 255 letters, digits and !#$%&'*+-.^_`|~");
}

std::optional<std::string> url_path(const Value& value) {
  const std::string_view text = value.text();
  if (!text.starts_with('/')) return value.expected("a path that starts with \"/\"");
  if (text.size() > kMaxPathBytes) return value.expected("a path of at most 1,024 bytes");
  if (base::printable(text) != text) return value.expected("a path without control characters");
  return std::string(text);
}

std::string absolute_path(const Value& value, std::string_view path) {
  return (std::filesystem::path(value.context().directory) / path).lexically_normal().string();
}

std::optional<std::string> bytes(const Value& value) {
  if (!value.is(Node::Kind::scalar)) return value.expected("text");
  const std::string_view text = value.text();
  const std::string_view spelling = value.node().double_quoted;
  const auto holds = [&](std::string_view escape) { return text.find(escape) != std::string_view::npos; };
  if (spelling.empty() && (holds("\\r") || holds("\\n") || holds("\\x"))) {
    return value.reject(R"(escapes such as \r\n work only in double quotes)");
  }
  const BeyondAscii beyond = scan_beyond_ascii(spelling);
  if (beyond.bytes && beyond.characters) {
    return value.reject(R"(bytes above \x7f are mixed with characters beyond ASCII; write those as \xNN bytes too)");
  }
  return beyond.bytes ? characters_to_bytes(text) : std::string(text);
}

}  // namespace ringway::config
