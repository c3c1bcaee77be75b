// Asking for memory ahead of its use. With many connections, the kernel's work between two uses empties the cache.
#pragma once

#include <cstddef>

namespace ringway::base {

inline void prefetch(const void* start, size_t bytes) {
  constexpr size_t kCacheLine = 64;
  for (size_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(static_cast<const char*>(start) + at, 1);
}

}  // namespace ringway::base
