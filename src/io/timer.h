// Deadlines that cost one store to postpone: a timer keeps its place in the queue and is moved only when that comes up.
#pragma once

#include <boost/intrusive/set_hook.hpp>
#include <functional>

#include "base/clock.h"

namespace ringway::io {

class Loop;

class Timer : public boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                                                     boost::intrusive::optimize_size<true>> {
 public:
  explicit Timer(Loop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  // Replaces any earlier setting. Fires once.
  void start(base::Duration delay);
  void cancel() { unlink(); }
  bool running() const { return is_linked(); }
  base::Clock::duration time_left() const;
  Loop& loop() const { return loop_; }

 protected:
  ~Timer() = default;

 private:
  friend class TimerQueue;
  virtual void on_timer() = 0;

  Loop& loop_;
  base::Time queued_for_;
  base::Time deadline_;
};

// The function must not destroy its own timer.
class FunctionTimer final : public Timer {
 public:
  FunctionTimer(Loop& loop, std::function<void()> function) : Timer(loop), function_(std::move(function)) {}

 private:
  void on_timer() override { function_(); }

  std::function<void()> function_;
};

}  // namespace ringway::io
