// How long a backend that keeps going down is held out. No I/O; time is passed in.
#pragma once

#include <optional>

#include "base/clock.h"
#include "config/config.h"

namespace ringway::control {

class Backoff {
 public:
  struct Memory {
    std::optional<base::Time> returned;
    std::optional<base::Time> held_since;
    unsigned flaps = 0;  // in a row
  };

  void configure(const config::Pool& pool);
  // It is up again after being down.
  void on_return(base::Time now) { past_.returned = now; }
  void on_down(base::Time now);
  // Ends the hold, but does not forget the flaps.
  void release() { past_.held_since.reset(); }

  // None if it is not held.
  std::optional<base::Time> held_until() const;
  const Memory& remember() const { return past_; }
  void recall(const Memory& past) { past_ = past; }

 private:
  config::Flapping settings_;
  base::Duration usual_absence_{};
  Memory past_;
};

}  // namespace ringway::control
