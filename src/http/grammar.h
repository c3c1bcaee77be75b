// The pieces of HTTP's grammar that every version shares.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"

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
const char* find_control(const char* from, const char* end);

// The first byte that is no token character. There must be one before `end`.
const char* skip_token(const char* from, const char* end);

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
