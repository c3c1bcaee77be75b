// What workers record about a listener, pool or backend. It outlives snapshots, so counters carry over a reload.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

#include "base/clock.h"
#include "base/counter.h"
#include "base/failure.h"
#include "route/gate.h"
#include "route/hot_keys.h"
#include "route/limits.h"
#include "route/retry_budget.h"

namespace ringway::route {

// Why a key was served away from its configured owner.
enum class Remap : uint8_t { down, drain, retry, spill, ramp, reshuffle };
constexpr auto kRemapLabels = std::to_array<std::string_view>({"down", "drain", "retry", "spill", "ramp", "reshuffle"});

// Responses by the first digit of their status, from 1xx. Statuses above 599 count as 5xx.
using StatusCounters = std::array<base::Counter, 5>;
inline void count_status(StatusCounters& counters, int status) { counters[std::min(status / 100, 5) - 1].add(); }

// Indexed by base::Cause.
using CauseCounters = std::array<base::Counter, base::kConsequences.size()>;

// The upper bounds of the response time histogram.
constexpr auto kResponseMicroseconds = std::to_array<uint64_t>(
    {1'000, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 10'000'000});

struct BackendCounters {
  base::Counter active;
  base::Counter served;  // requests that it answered and TCP connections that it accepted
  base::Traffic traffic;
  StatusCounters responses;
  // From sending the request to its response's head. Buckets are not cumulative; the last has no bound.
  base::Counter response_microseconds;
  std::array<base::Counter, kResponseMicroseconds.size() + 1> response_buckets;
  base::Counter connections;
  CauseCounters errors;                                     // the causes that blame a backend
  std::array<base::Counter, kRemapLabels.size()> remapped;  // its keys that others served
  base::Counter pinned;                                     // requests that a pin brought here
  base::Counter last_pinned;  // when one last came or was issued, in milliseconds of base::Clock; 0 for never
  base::Counter misplaced;    // open tunnels whose keys now belong elsewhere
  base::Counter rebalanced;   // those that were closed for it
};

// Failures with no success between them, across all workers.
class Streak {
 public:
  // True just once, on reaching `limit`, until the streak ends.
  bool extend(unsigned limit) { return length_.fetch_add(1, std::memory_order_relaxed) + 1 == limit && limit != 0; }
  // Reads first, so that a healthy backend's cache line stays shared.
  void end() {
    if (length_.load(std::memory_order_relaxed) != 0) length_.store(0, std::memory_order_relaxed);
  }

 private:
  std::atomic<unsigned> length_{0};
};

struct BackendState {
  explicit BackendState(unsigned workers) : counters(workers) {}

  // In this process and in those that it has replaced.
  uint64_t in_flight() const {
    return counters.sum([](const BackendCounters& each) -> auto& { return each.active; }) + in_flight_elsewhere.get();
  }

  base::PerWorker<BackendCounters> counters;
  base::Counter in_flight_elsewhere;
  Streak connect_errors;
  Streak timeouts;
  Gate gate;
};

enum class PinEvent : uint8_t { issued, moved, invalid };
constexpr auto kPinEventLabels = std::to_array<std::string_view>({"issued", "moved", "invalid"});

struct PoolCounters {
  base::Counter keyless;  // placed at random because no key source was present
  base::Counter retries;
  base::Counter retries_denied;  // by the budget
  base::Counter started;         // requests and connections
  std::array<base::Counter, kPinEventLabels.size()> pins;
  CauseCounters errors;  // work that failed for a cause that blames no backend
};

// A connection that was closed to make room, or one that found none.
enum class Shed : uint8_t { idle, fresh };
constexpr auto kShedLabels = std::to_array<std::string_view>({"idle", "new"});

struct ListenerCounters {
  base::Traffic traffic;
  StatusCounters responses;  // as sent to clients, the proxy's own included
  base::Counter connections;
  base::Counter active;
  base::Counter dropped_datagrams;
  base::Counter failed_greetings;  // PROXY headers and TLS handshakes
  std::array<std::array<base::Counter, kShedLabels.size()>, kLimitLabels.size()> shed;
};

struct PoolState {
  explicit PoolState(unsigned workers) : counters(workers) {}

  base::PerWorker<PoolCounters> counters;
  HotKeys hot_keys;
  RetryBudget retry_budget;
  std::atomic<base::Time> last_rebalance{};
  alignas(64) std::atomic<int> in_flight{0};  // kept only while the pool spills or caps
};

struct ListenerState : base::PerWorker<ListenerCounters> {
  using PerWorker::PerWorker;

  // In this process and in those that it has replaced.
  uint64_t open() const {
    return sum([](const ListenerCounters& each) -> auto& { return each.active; }) + open_elsewhere.get();
  }

  ClientCounts clients;
  base::Counter open_elsewhere;
};

}  // namespace ringway::route
