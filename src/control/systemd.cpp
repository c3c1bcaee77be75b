// systemd's notify protocol.
#include "control/systemd.h"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include <algorithm>

namespace ringway::control {

void notify_ready(std::string_view status) { sd_notify(0, fmt::format("READY=1\nSTATUS={}", status).c_str()); }

void notify_reloading() { sd_notify(0, "RELOADING=1\nSTATUS=Reloading"); }

void notify_stopping() { sd_notify(0, "STOPPING=1\nSTATUS=Finishing the work in flight"); }

Watchdog::Watchdog(io::Loop& loop, Crew& crew) : crew_(crew), timer_(loop, [this] { ping(); }) {
  uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) <= 0) return;
  interval_ = base::Duration(std::max<uint64_t>(microseconds / 1000 / 4, 1));
  timer_.start(interval_);
}

void Watchdog::ping() {
  crew_.ping([this] {
    sd_notify(0, "WATCHDOG=1");
    timer_.start(interval_);
  });
}

}  // namespace ringway::control
