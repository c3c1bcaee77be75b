// One thread's event loop. A turn handles the ready events, then does the writes that they queued, then deletes the
// objects that they finished with.
#pragma once

#include <boost/intrusive/list.hpp>
#include <climits>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/clock.h"
#include "io/event.h"
#include "io/fd.h"
#include "io/pipe.h"

namespace ringway::io {

class Socket;
class TimerQueue;

// An object that owns itself from `spawn` until it is given to Loop::dispose.
class Disposable {
 public:
  Disposable() = default;
  Disposable(const Disposable&) = delete;
  Disposable& operator=(const Disposable&) = delete;
  virtual ~Disposable() = default;
};

// Something that goes on by itself when nobody needs it any more, but must not outlive its loop.
class Orphan : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  // It must dispose of itself.
  virtual void on_loop_end() = 0;

 protected:
  ~Orphan() = default;
};

template <class Object, class... Args>
Object& spawn(Args&&... args) {
  return *new Object(std::forward<Args>(args)...);
}

class Loop {
 public:
  // Throws std::system_error when descriptors have run out.
  Loop();
  Loop(const Loop&) = delete;
  ~Loop();

  // Until `stop`. No callback may throw.
  void run();
  void stop() { stopped_ = true; }
  // The only member that another thread may call. Tasks run in order.
  void post(std::function<void()> task);

  // Read once in each turn.
  base::Time now() {
    if (!now_is_current_) read_clock();
    return now_;
  }
  // Deletes the object at the end of the turn, when none of its callbacks can be running.
  void dispose(Disposable& object) { disposed_.push_back(&object); }
  void adopt(Orphan& orphan) { orphans_.push_back(orphan); }

  // For a descriptor that is no longer watched and that another process has too. The kernel hears of the first only in
  // the next turn, and if it were closed before, would go on reporting it for ever.
  void keep_for_a_turn(std::shared_ptr<const void> owner) {
    post([owner = std::move(owner)] {});
  }

  // The kernel hands out the lowest free number, so leaving the highest alone keeps that many for other threads.
  void reserve_descriptors_from(int number) { first_reserved_ = number; }
  bool is_reserved(const Fd& fd) const { return fd.get() >= first_reserved_; }
  // Gives back a new descriptor, unless it is a reserved one: that is closed, with errno set to EMFILE.
  Fd claim(Fd fd) const;

  // The rest is for this folder.
  event_base* base() const { return base_.get(); }
  TimerQueue& timers() const { return *timers_; }
  std::span<char> read_space() { return read_space_; }
  PipeStock& pipes() { return pipes_; }
  // Has the socket settled at the end of the turn. Returns a ticket, never 0, with which to withdraw it.
  uint32_t enqueue(Socket& socket) {
    queued_.push_back(&socket);
    return static_cast<uint32_t>(queued_.size());
  }
  void withdraw(uint32_t ticket) { queued_[ticket - 1] = nullptr; }
  // The last thing in an event's callback. Ends the turn early once many writes wait, while their bytes are in the
  // cache.
  void catch_up() {
    if (queued_.size() >= kMostQueued) end_turn();
  }

 private:
  static constexpr size_t kMostQueued = 64;

  void read_clock();
  void run_posted(short ready);
  void end_turn();

  std::unique_ptr<event_base, void (*)(event_base*)> base_;
  std::unique_ptr<TimerQueue> timers_;
  base::Time now_;
  bool now_is_current_ = false;
  bool stopped_ = false;
  int first_reserved_ = INT_MAX;
  std::vector<char> read_space_;
  PipeStock pipes_;
  std::vector<Socket*> queued_;
  std::vector<Disposable*> disposed_;
  boost::intrusive::list<Orphan, boost::intrusive::constant_time_size<false>> orphans_;

  Fd wake_;
  Event wake_event_;
  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
};

}  // namespace ringway::io
