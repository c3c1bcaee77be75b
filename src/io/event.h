// Level-triggered readiness of one descriptor.
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>

#include <functional>
#include <optional>

#include "base/clock.h"

namespace ringway::io {

class Loop;

constexpr short kReadable = EV_READ;
constexpr short kWritable = EV_WRITE;

// Not below zero.
timeval to_timeval(base::Duration delay);

// Stop watching before the descriptor is closed.
class Event {
 public:
  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { stop(); }

  // Calls `(target.*Method)(ready)` for as long as one of `interest` holds. Replaces the earlier interest.
  template <auto Method, class Target>
  void watch(Loop& loop, int fd, short interest, Target& target) {
    add(loop, fd, static_cast<short>(interest | EV_PERSIST), call<Method, Target>, &target, std::nullopt);
  }
  // Calls it once: with kReadable, or without when the limit has passed.
  template <auto Method, class Target>
  void await_input(Loop& loop, int fd, base::Duration limit, Target& target) {
    add(loop, fd, kReadable, call<Method, Target>, &target, limit);
  }
  // While it watches: calls it once more in this turn, after the events that are ready already.
  void raise_later(short ready) { event_active(&event_, ready, 0); }
  // Whether it is ready for this and has yet to be called in this turn.
  bool is_due(short ready) const {
    return (event_.ev_evcallback.evcb_flags & EVLIST_ACTIVE) != 0 && (event_.ev_res & ready) != 0;
  }
  void stop();
  short interest() const { return event_.ev_events & (kReadable | kWritable); }

 private:
  template <auto Method, class Target>
  static void call(int /*fd*/, short ready, void* target) {
    (static_cast<Target*>(target)->*Method)(ready);
  }
  void add(Loop& loop, int fd, short flags, event_callback_fn callback, void* target,
           std::optional<base::Duration> limit);

  event event_{};
};

// The same with a function, which must not destroy its own watcher.
class Watcher {
 public:
  Watcher(Loop& loop, int fd, std::function<void(short ready)> function)
      : loop_(loop), fd_(fd), function_(std::move(function)) {}

  void watch(short interest) { event_.watch<&Watcher::on_ready>(loop_, fd_, interest, *this); }

 private:
  void on_ready(short ready) { function_(ready); }

  Loop& loop_;
  int fd_;
  std::function<void(short)> function_;
  Event event_;
};

}  // namespace ringway::io
