// Keeping the counts in step with the reports.
#include "control/census.h"

#include <algorithm>
#include <cmath>

namespace ringway::control {
namespace {

void mark(std::vector<bool>& flags, size_t& count, size_t index, bool value) {
  if (flags[index] != value) count = value ? count + 1 : count - 1;
  flags[index] = value;
}

}  // namespace

Census::Census(const config::Pool& pool) : up_(pool.backends.size()), usable_(up_), ejected_(up_) {
  for (const config::Backend& backend : pool.backends) active_.push_back(backend.state == config::State::active);
  const double share = pool.passive.max_ejected * static_cast<double>(std::ranges::count(active_, true));
  // In floating point, 0.28 of 25 is a little over 7.
  max_ejected_ = static_cast<size_t>(std::ceil(share * (1 - 1e-12)));
}

void Census::report(size_t index, bool up, bool ejected) {
  up_[index] = up;
  mark(usable_, usable_count_, index, up && active_[index]);
  mark(ejected_, ejected_count_, index, ejected);
}

bool Census::may_eject(size_t index) const {
  return ejected_count_ < max_ejected_ && (usable_count_ > 1 || !usable_[index]);
}

}  // namespace ringway::control
