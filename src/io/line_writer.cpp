#include "io/line_writer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>

namespace ringway::io {
namespace {

constexpr size_t kMostWaitingBytes = 8 * 1024 * 1024;

bool same_file(const Fd& a, const Fd& b) {
  struct stat first{};
  struct stat second{};
  return fstat(a.get(), &first) == 0 && fstat(b.get(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

// Outlives the writer if the thread is stuck in a write, which must not hold up the exit.
class LineWriter::Shared {
 public:
  void run() {
    std::unique_lock lock(mutex_);
    while (!closing_ || !waiting_.empty()) {
      if (waiting_.empty()) {
        if (next_file_) file_ = std::move(*std::exchange(next_file_, nullptr));
        changed_.wait(lock);
        continue;
      }
      const Batch& batch = waiting_.front();
      lock.unlock();
      put(batch);
      lock.lock();
      waiting_bytes_ -= batch.lines.size();
      waiting_.pop_front();
      changed_.notify_all();
    }
  }

  void redirect(Fd file) {
    const std::lock_guard lock(mutex_);
    next_file_ = std::make_unique<Fd>(std::move(file));
    changed_.notify_all();
  }

  void add(std::string lines, uint64_t count) {
    const std::lock_guard lock(mutex_);
    if (waiting_bytes_ + lines.size() > kMostWaitingBytes) {
      dropped += count;
      return;
    }
    waiting_bytes_ += lines.size();
    waiting_.push_back({std::move(lines), count});
    changed_.notify_all();
  }

  // False if the thread is still writing after a second.
  bool close() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, std::chrono::seconds(1), [this] { return waiting_.empty(); });
  }

  std::atomic<uint64_t> written = 0;
  std::atomic<uint64_t> dropped = 0;

 private:
  struct Batch {
    std::string lines;
    uint64_t count;
  };

  // True if it is another file than before.
  bool take_next_file() {
    const std::lock_guard lock(mutex_);
    if (!next_file_ || !*next_file_) return false;
    const bool other = !same_file(file_, *next_file_);
    file_ = std::move(*std::exchange(next_file_, nullptr));
    torn_ = torn_ && !other;
    return other;
  }

  void put(const Batch& batch) {
    take_next_file();
    // A line that a full disk cut short must not spoil the next.
    if (torn_ && ::write(file_.get(), "\n", 1) == 1) torn_ = false;
    std::string_view rest = batch.lines;
    for (bool going = !torn_; going && !rest.empty();) {
      const ssize_t size = ::write(file_.get(), rest.data(), rest.size());
      if (size > 0) {
        torn_ = rest[static_cast<size_t>(size) - 1] != '\n';
        rest.remove_prefix(static_cast<size_t>(size));
      } else if (errno == EAGAIN) {
        pollfd room{file_.get(), POLLOUT, 0};
        poll(&room, 1, 100);
        going = !take_next_file();
      } else {
        going = errno == EINTR;
      }
    }
    const auto lost = static_cast<uint64_t>(std::ranges::count(rest, '\n'));
    dropped += lost;
    written += batch.count - lost;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> waiting_;
  size_t waiting_bytes_ = 0;
  std::unique_ptr<Fd> next_file_;
  bool closing_ = false;

  // The thread's own.
  Fd file_;
  bool torn_ = false;
};

Fd LineWriter::open(const std::string& path) {
  // Without O_NONBLOCK, opening a FIFO that has no reader would wait for one.
  Fd file(path.empty() ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                       : ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0640));
  if (!file) throw std::system_error(errno, std::generic_category());
  return file;
}

LineWriter::LineWriter() : shared_(std::make_shared<Shared>()), thread_([shared = shared_] { shared->run(); }) {
  pthread_setname_np(thread_.native_handle(), "ringway-access");
}

LineWriter::~LineWriter() {
  if (shared_->close()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void LineWriter::redirect(Fd file) { shared_->redirect(std::move(file)); }

void LineWriter::write(std::string lines, uint64_t count) { shared_->add(std::move(lines), count); }

LineWriter::Counts LineWriter::counts() const { return {shared_->written, shared_->dropped}; }

}  // namespace ringway::io
