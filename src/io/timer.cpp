#include "io/timer.h"

#include <new>

#include "io/loop.h"
#include "io/timer_queue.h"

namespace ringway::io {

void Timer::start(base::Duration delay) {
  deadline_ = loop_.now() + delay;
  if (!is_linked() || deadline_ < queued_for_) loop_.timers().insert(*this);
}

base::Clock::duration Timer::time_left() const { return deadline_ - loop_.now(); }

TimerQueue::TimerQueue(Loop& loop) : loop_(loop) {
  evtimer_assign(&alarm_, loop.base(), [](int, short, void* self) { static_cast<TimerQueue*>(self)->run_due(); }, this);
}

TimerQueue::~TimerQueue() { evtimer_del(&alarm_); }

void TimerQueue::insert(Timer& timer) {
  timer.unlink();
  timer.queued_for_ = timer.deadline_;
  timers_.insert(timers_.end(), timer);
}

void TimerQueue::set_alarm() {
  if (timers_.empty() || timers_.begin()->queued_for_ >= alarm_time_) return;
  alarm_time_ = timers_.begin()->queued_for_;
  const timeval delay = to_timeval(std::chrono::ceil<base::Duration>(alarm_time_ - loop_.now()));
  if (evtimer_add(&alarm_, &delay) != 0) throw std::bad_alloc();
}

void TimerQueue::run_due() {
  alarm_time_ = base::Time::max();
  const base::Time now = loop_.now();
  // Strictly earlier, so that a timer that restarts itself with no delay waits for the next turn.
  while (!timers_.empty() && timers_.begin()->queued_for_ < now) {
    Timer& timer = *timers_.begin();
    if (timer.deadline_ >= now) {
      insert(timer);
    } else {
      timer.unlink();
      timer.on_timer();
    }
  }
}

}  // namespace ringway::io
