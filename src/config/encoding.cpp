// Text as editors and JSON writers save it. yaml-cpp reads UTF-16 too, but its positions then point into text that
// only it has seen.
#include "config/encoding.h"

#include <fmt/core.h>

#include <boost/locale/encoding_utf.hpp>

#include "base/text.h"
#include "config/syntax.h"

namespace ringway::config {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string from_utf16(std::string_view bytes, size_t high_byte) {
  std::u16string units;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto byte = [&](size_t at) { return static_cast<unsigned char>(bytes[i + at]); };
    units += static_cast<char16_t>(byte(high_byte) << 8 | byte(1 - high_byte));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

// The first two bytes tell the encoding, by the rule of the YAML specification.
std::string to_utf8(std::string_view bytes) {
  if (bytes.size() < 2) return std::string(bytes);
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return from_utf16(bytes, 0);
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return from_utf16(bytes, 1);
  return std::string(bytes);
}

std::string with_lf_line_ends(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  char previous = 0;
  for (const char c : text) {
    if (c != '\n' || previous != '\r') result += c == '\r' ? '\n' : c;
    previous = c;
  }
  return result;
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

std::string plain_text(std::string_view bytes) {
  const std::string decoded = to_utf8(bytes);
  std::string_view unmarked = decoded;
  while (unmarked.starts_with(kByteOrderMark)) unmarked.remove_prefix(kByteOrderMark.size());
  return with_lf_line_ends(unmarked);
}

std::string normalize(std::string_view bytes) {
  std::string text = plain_text(bytes);
  if (is_json(text)) return with_surrogates_joined(text);
  return text;
}

size_t character_bytes(std::string_view text) {
  namespace utf = boost::locale::utf;
  auto end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  return code == utf::illegal || code == utf::incomplete ? 0 : end - text.begin();
}

bool is_utf8(std::string_view text) {
  while (const size_t length = character_bytes(text)) text.remove_prefix(length);
  return text.empty();
}

}  // namespace ringway::config
