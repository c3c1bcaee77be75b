// Text as editors and JSON writers save it. yaml-cpp reads UTF-16 too, but its positions then point into text that
// only it has seen.
#include "config/encoding.h"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>
#include <iterator>
#include <ranges>

#include "base/text.h"
#include "config/syntax.h"

namespace ringway::config {
namespace {

namespace utf = boost::locale::utf;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A surrogate without its partner is left out.
std::string from_utf16(std::string_view bytes, size_t high_byte) {
  const auto units = std::views::iota(size_t{0}, bytes.size() / 2) | std::views::transform([&](size_t unit) {
                       const auto byte = [&](size_t at) { return static_cast<unsigned char>(bytes[2 * unit + at]); };
                       return static_cast<char16_t>(byte(high_byte) << 8 | byte(1 - high_byte));
                     });
  std::string text;
  text.reserve(units.size() + kByteOrderMark.size());
  for (auto next = units.begin(); next != units.end();) {
    const utf::code_point code = utf::utf_traits<char16_t>::decode(next, units.end());
    if (code != utf::illegal && code != utf::incomplete) utf::utf_traits<char>::encode(code, std::back_inserter(text));
  }
  return text;
}

// The first two bytes tell the encoding, by the rule of the YAML specification.
std::string to_utf8(std::string bytes) {
  if (bytes.size() < 2) return bytes;
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return from_utf16(bytes, 0);
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return from_utf16(bytes, 1);
  return bytes;
}

void end_lines_with_lf(std::string& text) {
  const size_t first = text.find('\r');
  if (first == std::string::npos) return;
  size_t kept = first;
  char previous = 0;
  for (const char c : std::string_view(text).substr(first)) {
    if (c != '\n' || previous != '\r') text[kept++] = c == '\r' ? '\n' : c;
    previous = c;
  }
  text.resize(kept);
}

// The code of a \uXXXX escape at `at`, or 0.
unsigned escaped_unit(std::string_view text, size_t at) {
  if (at + 6 > text.size() || text.substr(at, 2) != "\\u") return 0;
  return base::parse_integer<unsigned>(text.substr(at + 2, 4), 16).value_or(0);
}

// JSON spells a character beyond U+FFFF as two escapes, which yaml-cpp refuses.
std::string with_surrogates_joined(std::string_view json) {
  std::string result;
  for (size_t i = 0; i < json.size(); ++i) {
    const unsigned high = escaped_unit(json, i) - 0xD800;
    const unsigned low = escaped_unit(json, i + 6) - 0xDC00;
    if (high < 0x400 && low < 0x400) {
      result += fmt::format("\\U{:08X}", 0x10000 + (high << 10) + low);
      i += 11;
    } else {
      result += json[i];
      if (json[i] == '\\' && i + 1 < json.size()) result += json[++i];
    }
  }
  return result;
}

}  // namespace

// UTF-8 is changed in place, since a file of keys may take much of the memory.
std::string plain_text(std::string bytes) {
  std::string text = to_utf8(std::move(bytes));
  std::string_view unmarked = text;
  while (unmarked.starts_with(kByteOrderMark)) unmarked.remove_prefix(kByteOrderMark.size());
  text.erase(0, text.size() - unmarked.size());
  end_lines_with_lf(text);
  return text;
}

std::string normalize(std::string_view bytes) {
  std::string text = plain_text(std::string(bytes));
  if (is_json(text)) return with_surrogates_joined(text);
  return text;
}

size_t character_bytes(std::string_view text) {
  auto end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  return code == utf::illegal || code == utf::incomplete ? 0 : end - text.begin();
}

bool is_utf8(std::string_view text) {
  while (const size_t length = character_bytes(text)) text.remove_prefix(length);
  return text.empty();
}

}  // namespace ringway::config
