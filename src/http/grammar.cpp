#include "http/grammar.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>

#include "base/ip.h"

namespace ringway::http {

const char* find_control(const char* from, const char* end) {
#ifdef __SSE2__
  for (; end - from >= 16; from += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    const __m128i low = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
    const __m128i low_but_tab = _mm_andnot_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\t')), low);
    const int found = _mm_movemask_epi8(_mm_or_si128(low_but_tab, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x7F))));
    if (found != 0) return from + std::countr_zero(static_cast<unsigned>(found));
  }
#endif
  return std::find_if(from, end, [](unsigned char c) { return (c < 0x20 && c != '\t') || c == 0x7F; });
}

const char* skip_token(const char* from, [[maybe_unused]] const char* end) {
#ifdef __SSE2__
  // Nearly every name is letters and hyphens.
  for (int usual = 16; usual == 16 && end - from >= 16; from += usual) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    const __m128i offset = _mm_sub_epi8(_mm_or_si128(bytes, _mm_set1_epi8(0x20)), _mm_set1_epi8('a'));
    const __m128i letters = _mm_cmpeq_epi8(_mm_min_epu8(offset, _mm_set1_epi8('z' - 'a')), offset);
    const int found = _mm_movemask_epi8(_mm_or_si128(letters, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('-'))));
    usual = std::countr_one(static_cast<unsigned>(found));
  }
#endif
  while (kTokenChars.has(*from)) ++from;
  return from;
}

std::string_view take_last(std::string_view& list, char separator) {
  bool quoted = false;
  size_t start = list.size();
  for (; start > 0 && (quoted || list[start - 1] != separator); --start) {
    const bool escaped = quoted && start > 1 && list[start - 2] == '\\';
    if (list[start - 1] == '"' && !escaped) quoted = !quoted;
  }
  const std::string_view last = base::trim(list.substr(start));
  list = list.substr(0, start > 0 ? start - 1 : 0);
  return last;
}

bool is_valid_authority(std::string_view text) {
  // No comma: servers read X-Forwarded-Host as a list.
  static constexpr CharSet kHostChars("-._~%!$&'()*+;=");
  size_t host_size = 0;
  if (text.starts_with('[')) {
    const size_t bracket = text.find(']');
    if (bracket == std::string_view::npos) return false;
    const std::string_view literal = text.substr(1, bracket - 1);
    if (literal.find(':') == std::string_view::npos || !base::Ip::parse(literal)) return false;
    host_size = bracket + 1;
  } else {
    while (host_size < text.size() && kHostChars.has(text[host_size])) ++host_size;
  }
  const std::string_view port = text.substr(host_size);
  return host_size > 0 && (port.empty() || (port[0] == ':' && std::ranges::all_of(port.substr(1), base::is_digit)));
}

}  // namespace ringway::http
