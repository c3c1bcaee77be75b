// Telling the service manager how the proxy is. Without one, all of this does nothing.
#pragma once

#include <string_view>
#include <vector>

#include "control/crew.h"
#include "io/timer.h"

namespace ringway::control {

// The descriptors of socket activation. Call it before starting any thread.
std::vector<int> activated_sockets();

// systemd listens to the main process only, so any other says nothing.
void set_main_process(bool is_main);
// Names another process as the main one, after which this one says nothing.
void notify_main_process(pid_t pid);
void notify_ready(std::string_view status);
void notify_reloading();
void notify_stopping();

// Feeds the watchdog for as long as the control thread and every worker turn.
class Watchdog {
 public:
  Watchdog(io::Loop& loop, Crew& crew);

 private:
  void ping();

  Crew& crew_;
  base::Duration interval_{};
  io::FunctionTimer timer_;
};

}  // namespace ringway::control
