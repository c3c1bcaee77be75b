// The pieces of HTTP's grammar that every version shares.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"
#include "http/find_byte.h"

namespace ringway::http {

class CharSet {
 public:
  // Letters, digits and `others`.
  constexpr explicit CharSet(std::string_view others) {
    for (char c = 'a'; c <= 'z'; ++c) members_[c] = members_[c & ~0x20] = true;
    for (char c = '0'; c <= '9'; ++c) members_[c] = true;
    for (const char c : others) members_[c] = true;
  }
  constexpr bool has(char c) const { return members_[static_cast<unsigned char>(c)]; }
  constexpr bool has_all(std::string_view text) const {
    return std::ranges::all_of(text, [this](char c) { return has(c); });
  }

 private:
  std::array<bool, 256> members_{};
};

inline constexpr CharSet kTokenChars("!#$%&'*+-.^_`|~");

// The first control character other than a tab, or `end`.
inline const char* find_control(const char* from, const char* end) {
  return find_byte(from, end, [](auto c) { return ((c < 0x20) & (c != '\t')) | (c == 0x7F); });
}

// The first byte that is no token character. There must be one before `end`.
inline const char* skip_token(const char* from, const char* end) {
  // Nearly every name is letters and hyphens.
  from = find_byte(from, end, [](auto c) { return (static_cast<decltype(c)>((c | 0x20) - 'a') > 25) & (c != '-'); });
  while (kTokenChars.has(*from)) ++from;
  return from;
}

// Whether text that has no control characters but tabs is `lower` in any case. That is made of letters and "-".
template <size_t Size>
bool is_word(std::string_view text, const char (&lower)[Size]) {
  constexpr size_t kSize = Size - 1;
  using Word = std::conditional_t<kSize >= 8, uint64_t, std::conditional_t<kSize >= 4, uint32_t, uint8_t>>;
  if (text.size() != kSize) return false;
  const auto word_at = [](const char* at) {
    Word word;
    std::memcpy(&word, at, sizeof word);
    return word;
  };
  for (size_t next = 0; next < kSize; next += sizeof(Word)) {
    const size_t at = std::min(next, kSize - sizeof(Word));
    if ((word_at(text.data() + at) | static_cast<Word>(0x2020202020202020)) != word_at(lower + at)) return false;
  }
  return true;
}

// A host with an optional port, and nothing else.
bool is_valid_authority(std::string_view text);

// Removes and returns what follows the last separator outside quotes. Reading from the right, a quote that a client
// left open cannot swallow what trusted proxies added.
std::string_view take_last(std::string_view& list, char separator);

// Calls `visit` with each non-empty element of a comma-separated list.
template <class Visit>
void for_each_element(std::string_view list, Visit visit) {
  while (!list.empty()) {
    const std::string_view element = base::trim(base::take_until(list, ','));
    if (!element.empty()) visit(element);
  }
}

}  // namespace ringway::http
