#include "proxy/log_line.h"

#include <fmt/format.h>

#include <algorithm>

#include "http/grammar.h"

namespace ringway::proxy {
namespace {

constexpr size_t kMostTrafficBytes = 2048;
constexpr http::CharSet kPlain("!#$%&'()*+,-./:;<=>?@[]^_`{|}~");

using base::put;

}  // namespace

void LogLine::begin(std::string_view time) {
  out_.append(json_ ? R"({"time":")" : "time=");
  out_.append(time);
  if (json_) out_.append("\"");
}

char* LogLine::field(std::string_view key, size_t size, bool quoted) {
  char* at = out_.extend((json_ ? 4 : 2) + key.size() + size + (quoted ? 2 : 0));
  at = json_ ? put(put(put(at, ",\""), key), "\":") : put(put(put(at, " "), key), "=");
  if (!quoted) return at;
  at[0] = at[size + 1] = '"';
  return at + 1;
}

void LogLine::word(std::string_view key, std::string_view value) {
  if (!value.empty()) put(field(key, value.size(), json_), value);
}

void LogLine::name(std::string_view key, std::string_view value) {
  if (kPlain.has_all(value)) return word(key, value);
  const auto needs_escape = [](char c) { return c == '"' || c == '\\'; };
  char* at = field(key, value.size() + static_cast<size_t>(std::ranges::count_if(value, needs_escape)), true);
  for (const char c : value) {
    if (needs_escape(c)) *at++ = '\\';
    *at++ = c;
  }
}

void LogLine::traffic(std::string_view key, std::string_view value) {
  value = value.substr(0, kMostTrafficBytes);
  const auto escapes = static_cast<size_t>(std::ranges::count_if(value, [](char c) { return !kPlain.has(c); }));
  if (escapes == 0) return word(key, value);
  char* at = field(key, value.size() + 2 * escapes, json_);
  for (const char c : value) {
    at = kPlain.has(c) ? put(at, {&c, 1}) : fmt::format_to(at, "%{:02X}", static_cast<unsigned char>(c));
  }
}

void LogLine::number(std::string_view key, uint64_t value) {
  const fmt::format_int digits(value);
  put(field(key, digits.size(), false), {digits.data(), digits.size()});
}

void LogLine::milliseconds(std::string_view key, base::Clock::duration value) {
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(value).count();
  const fmt::format_int whole(microseconds / 1000);
  const fmt::format_int fraction(1000 + microseconds % 1000);
  char* at = put(field(key, whole.size() + 4, false), {whole.data(), whole.size()});
  put(put(at, "."), {fraction.data() + 1, 3});
}

}  // namespace ringway::proxy
