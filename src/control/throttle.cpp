// Starting waiting jobs as places come free.
#include "control/throttle.h"

#include <utility>

namespace ringway::control {

void Throttle::Job::request() {
  release();
  throttle_.waiting_.push_back(*this);
  throttle_.wake();
}

void Throttle::Job::request_first() {
  release();
  throttle_.waiting_.push_front(*this);
  throttle_.wake();
}

void Throttle::Job::release() {
  unlink();
  if (!std::exchange(running_, false)) return;
  ++throttle_.free_;
  throttle_.wake();
}

void Throttle::wake() {
  if (free_ > 0 && !waiting_.empty() && !timer_.running()) timer_.start({});
}

void Throttle::start_jobs() {
  while (free_ > 0 && !waiting_.empty()) {
    Job& job = waiting_.front();
    waiting_.pop_front();
    --free_;
    job.running_ = true;
    job.start_();
  }
}

}  // namespace ringway::control
