// Counters that one thread writes and any thread reads, so that counting needs no locked instruction.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace ringway::base {

class Counter {
 public:
  void add(uint64_t amount = 1) { value_.store(get() + amount, std::memory_order_relaxed); }
  void subtract(uint64_t amount = 1) { value_.store(get() - amount, std::memory_order_relaxed); }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

struct Traffic {
  Counter sent;
  Counter received;
};

// One set of counters for each worker, on cache lines of its own.
template <class Counters>
class PerWorker {
 public:
  explicit PerWorker(unsigned workers) : shards_(workers) {}

  Counters& operator[](unsigned worker) { return shards_[worker].counters; }

  // `choose` takes a `const Counters&` and returns one of its counters.
  template <class Choose>
  uint64_t sum(Choose choose) const {
    uint64_t total = 0;
    for (const Shard& shard : shards_) total += choose(shard.counters).get();
    return total;
  }

  template <class Choose>
  uint64_t largest(Choose choose) const {
    uint64_t most = 0;
    for (const Shard& shard : shards_) most = std::max(most, choose(shard.counters).get());
    return most;
  }

 private:
  struct alignas(64) Shard {
    Counters counters;
  };
  std::vector<Shard> shards_;
};

}  // namespace ringway::base
