#include "io/event.h"

#include <algorithm>
#include <new>

#include "io/loop.h"

namespace ringway::io {

timeval to_timeval(base::Duration delay) {
  const int64_t milliseconds = std::max<int64_t>(delay.count(), 0);
  return {milliseconds / 1000, milliseconds % 1000 * 1000};
}

void Event::add(Loop& loop, int fd, short flags, event_callback_fn callback, void* target,
                std::optional<base::Duration> limit) {
  stop();
  if ((flags & (kReadable | kWritable)) == 0) return;
  event_assign(&event_, loop.base(), fd, flags, callback, target);
  const timeval delay = to_timeval(limit.value_or(base::Duration()));
  // Events with a common timeout take no room in libevent's heap. It offers 256 lengths.
  const timeval* common = limit ? event_base_init_common_timeout(loop.base(), &delay) : nullptr;
  // With the change list it makes no system call, so only memory can be lacking.
  if (event_add(&event_, limit && common == nullptr ? &delay : common) != 0) throw std::bad_alloc();
}

void Event::stop() {
  if (interest() == 0) return;
  event_del(&event_);
  event_.ev_events = 0;
}

}  // namespace ringway::io
