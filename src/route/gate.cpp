// Leaving lowers `active_` and then reads `queued_`; waiting raises `queued_` and then reads `active_`. So one of the
// two always sees the other, and the lock is needed only when somebody waits.
#include "route/gate.h"

namespace ringway::route {

bool Gate::take_place(unsigned cap) {
  unsigned active = active_;
  do {
    if (cap != 0 && active >= cap) return false;
  } while (!active_.compare_exchange_weak(active, active + 1));
  return true;
}

bool Gate::try_enter(unsigned cap) { return queued_ == 0 && take_place(cap); }

bool Gate::wait(Waiter& waiter, unsigned cap, unsigned most) {
  const std::lock_guard lock(mutex_);
  waiter.position = queue_.insert(queue_.end(), &waiter);
  ++queued_;
  admit_waiters(cap);
  if (waiter.admitted || queue_.size() <= most) return true;
  queue_.pop_back();
  --queued_;
  return false;
}

bool Gate::stop_waiting(Waiter& waiter) {
  const std::lock_guard lock(mutex_);
  if (waiter.admitted) return true;
  queue_.erase(waiter.position);
  --queued_;
  return false;
}

void Gate::leave(unsigned cap) { adjust(-1, cap); }

void Gate::adjust(int change, unsigned cap) {
  active_ += static_cast<unsigned>(change);
  if (queued_ == 0) return;
  const std::lock_guard lock(mutex_);
  admit_waiters(cap);
}

void Gate::admit_waiters(unsigned cap) {
  while (!queue_.empty() && take_place(cap)) {
    Waiter& first = *queue_.front();
    queue_.pop_front();
    --queued_;
    first.admitted = true;
    first.wake();
  }
}

}  // namespace ringway::route
