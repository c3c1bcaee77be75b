// Starting and joining the thread.
#include "control/background.h"

#include <pthread.h>

namespace ringway::control {

Background::Background(io::Loop& home, const char* name) : home_(home), thread_([this] { loop_.run(); }) {
  pthread_setname_np(thread_.native_handle(), name);
}

Background::~Background() {
  loop_.post([this] { loop_.stop(); });
  thread_.join();
}

}  // namespace ringway::control
