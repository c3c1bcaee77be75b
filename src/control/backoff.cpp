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
  past_.flaps = past_.returned && now - *past_.returned < settings_.window ? past_.flaps + 1 : 0;
  if (past_.flaps > 0 && settings_.max_backoff > base::Duration::zero()) past_.held_since = now;
}

std::optional<base::Time> Backoff::held_until() const {
  if (!past_.held_since) return std::nullopt;
  base::Duration hold = std::max(usual_absence_, base::Duration(1));
  for (unsigned flap = 0; flap < past_.flaps && hold < settings_.max_backoff; ++flap) hold *= 2;
  return *past_.held_since + std::min(hold, settings_.max_backoff);
}

}  // namespace ringway::control
