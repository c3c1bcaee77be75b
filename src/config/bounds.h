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
constexpr size_t kMaxDiscovery = 64;         // dns and srv entries in one pool
constexpr uint32_t kMaxCount = 1'000'000;    // of requests, connections or failures
constexpr uint32_t kMaxConnections = 100'000'000;
constexpr double kMinWeight = 0.01;
constexpr double kMaxWeight = 1000;
constexpr size_t kMaxNameBytes = 255;
constexpr size_t kMaxPathBytes = 1024;  // of a route or a cookie

constexpr size_t kMaxRoutes = 10'000;   // of one listener
constexpr size_t kMaxHeaderEdits = 64;  // in one request_headers or response_headers
constexpr size_t kMaxHeaderValueBytes = 8192;
constexpr uint32_t kMaxListedSuccessors = 16;  // in a preference header

constexpr size_t kMaxSecretFileBytes = 16384;
constexpr size_t kMaxSecrets = 8;
constexpr size_t kMinSecretBytes = 16;

}  // namespace ringway::config
