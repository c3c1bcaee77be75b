// Finding the first byte of some kind, sixteen at a time where the processor can.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <cstring>

namespace ringway::http {

// Returns `end` if there is none. `matches` is given a byte or a vector of them, so it joins its tests with & and |.
template <class Matches>
[[gnu::always_inline]] inline const char* find_byte(const char* from, const char* end, Matches matches) {
#ifdef __SSE2__
  using Bytes [[gnu::vector_size(16)]] = unsigned char;
  const auto matches_at = [&](const char* at) {
    Bytes bytes;
    std::memcpy(&bytes, at, sizeof bytes);
    return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(matches(bytes))));
  };
  if (end - from >= 16) {
    // The last step may overlap the one before.
    const char* last = end - 16;
    for (; from < last; from += 16) {
      if (const unsigned found = matches_at(from)) return from + std::countr_zero(found);
    }
    return last + std::countr_zero(matches_at(last) | 1U << 16);
  }
#endif
  while (from != end && !matches(static_cast<unsigned char>(*from))) ++from;
  return from;
}

}  // namespace ringway::http
