// How long a backend that keeps going down is held out. No I/O; time is passed in.
#pragma once

#include <optional>

#include "base/clock.h"
#include "config/config.h"

namespace ringway::control {

class Backoff {
 public:
  void configure(const config::Pool& pool);
  // It is up again after being down.
  void on_return(base::Time now) { returned_ = now; }
  void on_down(base::Time now);
  // Ends the hold, but does not forget the flaps.
  void release() { held_since_.reset(); }

  // None if it is not held.
  std::optional<base::Time> held_until() const;

 private:
  config::Flapping settings_;
  base::Duration usual_absence_{};
  std::optional<base::Time> returned_;
  std::optional<base::Time> held_since_;
  unsigned flaps_ = 0;  // in a row
};

}  // namespace ringway::control
