// A limit on how many checks or lookups are under way at once. The others wait their turn.
#pragma once

#include <boost/intrusive/list.hpp>
#include <functional>

#include "io/timer.h"

namespace ringway::control {

class Throttle {
 public:
  class Job : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
   public:
    Job(Throttle& throttle, std::function<void()> start) : throttle_(throttle), start_(std::move(start)) {}
    Job(const Job&) = delete;
    ~Job() { release(); }

    // Gives up any place that it has, and queues. `start` is never called from within this call.
    void request();
    // The same, ahead of those that wait.
    void request_first();
    // Ends the wait or the work.
    void release();

   private:
    friend class Throttle;

    Throttle& throttle_;
    std::function<void()> start_;
    bool running_ = false;
  };

  Throttle(io::Loop& loop, size_t limit) : free_(limit), timer_(loop, [this] { start_jobs(); }) {}

 private:
  void wake();
  void start_jobs();

  size_t free_;
  boost::intrusive::list<Job, boost::intrusive::constant_time_size<false>> waiting_;
  io::FunctionTimer timer_;
};

}  // namespace ringway::control
