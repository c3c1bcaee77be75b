// A loop's timers in order of time, behind one libevent timeout.
#pragma once

#include <event2/event_struct.h>

#include <boost/intrusive/set.hpp>

#include "io/timer.h"

namespace ringway::io {

class TimerQueue {
 public:
  explicit TimerQueue(Loop& loop);
  TimerQueue(const TimerQueue&) = delete;
  ~TimerQueue();

  // Files the timer under its deadline.
  void insert(Timer& timer);
  // Makes sure that the loop wakes for the earliest timer.
  void set_alarm();

 private:
  struct Earlier {
    bool operator()(const Timer& a, const Timer& b) const { return a.queued_for_ < b.queued_for_; }
  };

  void run_due();

  Loop& loop_;
  boost::intrusive::multiset<Timer, boost::intrusive::compare<Earlier>, boost::intrusive::constant_time_size<false>>
      timers_;
  event alarm_{};
  base::Time alarm_time_ = base::Time::max();
};

}  // namespace ringway::io
