// One backend's work in flight across all workers, and the queue for a place once it is at its cap. Only pools that
// spill or cap use it.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>

namespace ringway::route {

class alignas(64) Gate {
 public:
  struct Waiter {
    // Called with the gate locked, on any worker's thread, when the waiter has been given a place.
    std::function<void()> wake;
    std::list<Waiter*>::iterator position;
    bool admitted = false;
  };

  unsigned active() const { return active_.load(std::memory_order_relaxed); }
  unsigned queued() const { return queued_.load(std::memory_order_relaxed); }

  // A cap of 0 is none.
  bool try_enter(unsigned cap);
  // False if `most` wait already. The waiter may be admitted before this returns.
  bool wait(Waiter& waiter, unsigned cap, unsigned most);
  // Ends a wait. True if the waiter had been given a place, which it must then use or leave.
  bool stop_waiting(Waiter& waiter);
  void leave(unsigned cap);
  // For work that was in flight when the pool began or ceased to use the gate, and for a changed cap.
  void adjust(int change, unsigned cap);

 private:
  bool take_place(unsigned cap);
  void admit_waiters(unsigned cap);

  std::atomic<unsigned> active_{0};
  std::atomic<unsigned> queued_{0};
  std::mutex mutex_;
  std::list<Waiter*> queue_;
};

}  // namespace ringway::route
