#include "io/event.h"

#include <new>

#include "io/loop.h"

namespace ringway::io {

void Event::watch(Loop& loop, int fd, short interest, event_callback_fn callback, void* target) {
  stop();
  if (interest == 0) return;
  event_assign(&event_, loop.base(), fd, static_cast<short>(interest | EV_PERSIST), callback, target);
  // With the change list it makes no system call, so only memory can be lacking.
  if (event_add(&event_, nullptr) != 0) throw std::bad_alloc();
}

void Event::stop() {
  if (interest() == 0) return;
  event_del(&event_);
  event_.ev_events = 0;
}

}  // namespace ringway::io
