// The limits that keep the process alive under overload, and the count of each client's connections.
#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>

#include "base/ip.h"

namespace ringway::route {

// The process's own, with `auto` worked out.
struct Limits {
  uint64_t connections = UINT64_MAX;
  uint64_t memory = UINT64_MAX;
  int descriptors = INT_MAX;  // those from this number up are kept for the control thread
};

enum class Limit : uint8_t { connections, listener, client, memory, descriptors };
constexpr auto kLimitLabels =
    std::to_array<std::string_view>({"connections", "listener", "client", "memory", "descriptors"});

// One host may use a whole /64.
inline base::Ip client_of(const base::Ip& ip) { return ip.is_v4() ? ip : ip.masked(64); }

// Shared by all workers.
class ClientCounts {
 public:
  unsigned of(const base::Ip& client) const {
    const std::lock_guard lock(mutex_);
    const auto found = counts_.find(client);
    return found == counts_.end() ? 0 : found->second;
  }
  void add(const base::Ip& client) {
    const std::lock_guard lock(mutex_);
    ++counts_[client];
  }
  void remove(const base::Ip& client) {
    const std::lock_guard lock(mutex_);
    if (--counts_[client] == 0) counts_.erase(client);
  }

 private:
  mutable std::mutex mutex_;
  std::map<base::Ip, unsigned> counts_;  // a tree, since clients choose their addresses
};

}  // namespace ringway::route
