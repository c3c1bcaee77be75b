// Setting a timer for a moment rather than a delay.
#pragma once

#include <algorithm>
#include <optional>

#include "io/loop.h"
#include "io/timer.h"

namespace ringway::control {

// With no moment, it is cancelled.
inline void set_alarm(io::Timer& timer, std::optional<base::Time> due) {
  if (!due) return timer.cancel();
  timer.start(std::max(std::chrono::ceil<base::Duration>(*due - timer.loop().now()), base::Duration::zero()));
}

}  // namespace ringway::control
