#include "io/loop.h"

#include <sys/eventfd.h>

#include <stdexcept>
#include <system_error>

#include "io/socket.h"
#include "io/timer_queue.h"

namespace ringway::io {
namespace {

// Just under the largest packet of a loopback device. With 64 KiB, a large response there costs 30% more.
constexpr size_t kReadBytes = 63 * 1024;

event_base* make_base() {
  const std::unique_ptr<event_config, void (*)(event_config*)> config(event_config_new(), event_config_free);
  // The change list folds a turn's changes to one descriptor into one epoll_ctl. It is unsafe only with dup().
  event_config_set_flag(config.get(),
                        EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
  event_base* base = event_base_new_with_config(config.get());
  if (base == nullptr) throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
  return base;
}

}  // namespace

Loop::Loop()
    : base_(make_base(), event_base_free),
      timers_(std::make_unique<TimerQueue>(*this)),
      read_space_(kReadBytes),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
  wake_event_.watch<&Loop::run_posted>(*this, wake_.get(), kReadable, *this);
}

Loop::~Loop() {
  for (end_turn(); !orphans_.empty(); end_turn()) orphans_.front().on_loop_end();
}

void Loop::run() {
  for (end_turn(); !stopped_; end_turn()) {
    timers_->set_alarm();
    now_is_current_ = false;
    // Going round again would spin without serving, while a process that ends is restarted.
    if (event_base_loop(base(), EVLOOP_ONCE) < 0) throw std::runtime_error("cannot wait for events");
  }
  stopped_ = false;
}

void Loop::post(std::function<void()> task) {
  const std::lock_guard lock(posted_mutex_);
  posted_.push_back(std::move(task));
  if (posted_.size() == 1) eventfd_write(wake_.get(), 1);
}

void Loop::run_posted(short /*ready*/) {
  eventfd_t count = 0;
  eventfd_read(wake_.get(), &count);
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(posted_mutex_);
    tasks.swap(posted_);
  }
  for (auto& task : tasks) std::exchange(task, nullptr)();
}

Fd Loop::claim(Fd fd) const {
  if (!is_reserved(fd)) return fd;
  fd.close();
  errno = EMFILE;
  return {};
}

void Loop::read_clock() {
  now_ = base::Clock::now();
  now_is_current_ = true;
}

// Not inlined, or Socket::on_ready would be flattened to hold all of it.
[[gnu::noinline]] void Loop::end_turn() {
  while (!queued_.empty() || !disposed_.empty()) {
    // Settling one socket may queue others.
    for (size_t next = 0; next < queued_.size();) {
      if (Socket* socket = queued_[next++]) socket->settle();
    }
    queued_.clear();
    while (!disposed_.empty()) {
      const std::unique_ptr<Disposable> object(disposed_.back());
      disposed_.pop_back();
    }
  }
}

}  // namespace ringway::io
