// What a pool's backends last reported of their health, and the limits on ejection that follow from it.
#pragma once

#include <vector>

#include "config/config.h"

namespace ringway::control {

class Census {
 public:
  Census() = default;
  // All are down at first.
  explicit Census(const config::Pool& pool);

  void report(size_t index, bool up, bool ejected);

  const std::vector<bool>& up() const { return up_; }
  // Those that are up and active, whether they serve or stand by.
  const std::vector<bool>& usable() const { return usable_; }
  size_t usable_count() const { return usable_count_; }
  bool is_active(size_t index) const { return active_[index]; }
  bool may_eject(size_t index) const;

 private:
  std::vector<bool> active_;
  std::vector<bool> up_;
  std::vector<bool> usable_;
  std::vector<bool> ejected_;
  size_t usable_count_ = 0;
  size_t ejected_count_ = 0;
  size_t max_ejected_ = 0;
};

}  // namespace ringway::control
