// Counting flaps and doubling the hold.
#include "control/backoff.h"

#include <algorithm>

namespace ringway::control {

void Backoff::configure(const config::Pool& pool) {
  settings_ = pool.flapping;
  const bool checked = pool.health.type != config::Health::Type::none;
  usual_absence_ = checked ? pool.health.rise * pool.health.interval : pool.passive.duration;
}

void Backoff::on_down(base::Time now) {
  flaps_ = returned_ && now - *returned_ < settings_.window ? flaps_ + 1 : 0;
  if (flaps_ > 0 && settings_.max_backoff > base::Duration::zero()) held_since_ = now;
}

std::optional<base::Time> Backoff::held_until() const {
  if (!held_since_) return std::nullopt;
  base::Duration hold = std::max(usual_absence_, base::Duration(1));
  for (unsigned flap = 0; flap < flaps_ && hold < settings_.max_backoff; ++flap) hold *= 2;
  return *held_since_ + std::min(hold, settings_.max_backoff);
}

}  // namespace ringway::control
