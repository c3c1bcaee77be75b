// A pool's allowance of retries, shared by all workers. It is reckoned when a retry asks, so other requests pay
// nothing.
#pragma once

#include <algorithm>
#include <limits>
#include <mutex>

#include "config/config.h"

namespace ringway::route {

class RetryBudget {
 public:
  // `requests` is how many the pool has ever had.
  bool draw(const config::RetryBudget& settings, uint64_t requests) {
    const std::lock_guard lock(mutex_);
    if (requests > reckoned_) balance_ += settings.ratio * static_cast<double>(requests - reckoned_);
    reckoned_ = std::max(reckoned_, requests);
    balance_ = std::min<double>(balance_, settings.burst);
    if (balance_ < 1) return false;
    balance_ -= 1;
    return true;
  }

 private:
  std::mutex mutex_;
  double balance_ = std::numeric_limits<double>::infinity();
  uint64_t reckoned_ = 0;
};

}  // namespace ringway::route
