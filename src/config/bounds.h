// How large a configuration may be.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ringway::config {

constexpr size_t kMiB = 1024 * 1024;

constexpr size_t kMaxFileBytes = 16 * kMiB;
// These three hold with aliases expanded.
constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxValues = 1'000'000;
constexpr size_t kMaxTextBytes = 64 * kMiB;

constexpr size_t kMaxBackends = 10'000;      // in one pool
constexpr uint32_t kMaxPoints = 16'000'000;  // on one ring
constexpr size_t kMaxNameBytes = 255;

}  // namespace ringway::config
