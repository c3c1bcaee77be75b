// Whether one backend may serve, from its checks and from what traffic shows. No I/O; time is passed in.
#pragma once

#include <optional>

#include "base/clock.h"
#include "base/failure.h"
#include "config/config.h"
#include "control/backoff.h"

namespace ringway::control {

class Health {
 public:
  // In order of precedence. A pardon is all that an `ejected` backend needs, or one `held` for flapping.
  enum class Status { unresolved, unchecked, failing, ejected, held, up };

  // An upgrade passes these numbers on.
  enum class Verdict { none, presumed, passing, failing };
  struct Memory {
    Verdict verdict = Verdict::none;
    unsigned contrary = 0;
    std::optional<base::Time> ejected_since;
    bool ejected_for_connects = false;
    bool fell_by_ejection = false;
    Backoff::Memory backoff;
  };

  explicit Health(const config::Pool& pool) { configure(pool); }

  void configure(const config::Pool& pool);
  void on_resolved() { resolved_ = true; }
  void on_check(bool passed, base::Time now);
  // Lets a backend serve until its first check, which still decides at once.
  void presume_up();
  // Only a backend that is up can be ejected.
  void eject(base::Cause cause, base::Time now);
  void pardon(base::Time now);
  void on_time(base::Time now);

  Status status() const;
  // Whether it is out for what traffic showed, and not for its checks.
  bool is_ejected() const { return status() == Status::ejected || (status() == Status::held && fell_by_ejection_); }
  // When on_time has something to do.
  std::optional<base::Time> deadline() const;

  Memory remember() const;
  void recall(const Memory& memory);

 private:
  struct Ejection {
    base::Time since;
    bool for_connects = false;
    unsigned passes = 0;
  };

  // A check that connects shows that connecting works again. It does not show that requests are answered.
  bool checks_end_ejection() const { return checked_ && ejection_->for_connects; }
  std::optional<base::Time> ejected_until() const;
  void watch_for_flaps(Status before, base::Time now);

  bool checked_ = false;
  unsigned rise_ = 0;
  unsigned fall_ = 0;
  base::Duration ejection_length_{};

  bool resolved_ = false;
  Verdict verdict_ = Verdict::none;
  unsigned contrary_ = 0;  // results in a row that disagree with the verdict
  std::optional<Ejection> ejection_;
  bool fell_by_ejection_ = false;
  Backoff backoff_;
};

}  // namespace ringway::control
