// systemd's notify protocol.
#include "control/systemd.h"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <chrono>
#include <numeric>

namespace ringway::control {
namespace {

bool is_main_process = true;

void notify(const std::string& text) {
  if (is_main_process) sd_notify(0, text.c_str());
}

}  // namespace

std::vector<int> activated_sockets() {
  std::vector<int> fds(std::max(sd_listen_fds(/*unset_environment=*/1), 0));
  std::iota(fds.begin(), fds.end(), SD_LISTEN_FDS_START);
  return fds;
}

void set_main_process(bool is_main) { is_main_process = is_main; }

void notify_main_process(pid_t pid) {
  notify(fmt::format("MAINPID={}", pid));
  is_main_process = false;
}

void notify_ready(std::string_view status) { notify(fmt::format("READY=1\nSTATUS={}", status)); }

void notify_reloading() {
  // By the time, a unit of Type=notify-reload tells this reload from an earlier one.
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::steady_clock::now().time_since_epoch());
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}\nSTATUS=Reloading", now.count()));
}

void notify_stopping() { notify("STOPPING=1\nSTATUS=Finishing the work in flight"); }

Watchdog::Watchdog(io::Loop& loop, Crew& crew) : crew_(crew), timer_(loop, [this] { ping(); }) {
  uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) <= 0) return;
  interval_ = base::Duration(std::max<uint64_t>(microseconds / 1000 / 4, 1));
  timer_.start(interval_);
}

void Watchdog::ping() {
  crew_.ping([this] {
    notify("WATCHDOG=1");
    timer_.start(interval_);
  });
}

}  // namespace ringway::control
