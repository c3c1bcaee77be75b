// Signals as events on the control thread.
#pragma once

#include <functional>

#include "io/event.h"
#include "io/fd.h"

namespace ringway::control {

// Comes before any thread starts, since threads inherit it. Signals then wait until a Signals reads them.
void block_signals();

// Delivers SIGHUP, SIGINT, SIGTERM, SIGUSR1 and SIGUSR2.
class Signals {
 public:
  // Throws std::system_error.
  Signals(io::Loop& loop, std::function<void(int signal)> on_signal);

 private:
  io::Fd fd_;
  io::Watcher watcher_;
};

}  // namespace ringway::control
