// Watching each directory on the way to a file with inotify.
#include "control/file_watch.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>
#include <deque>
#include <filesystem>

#include "base/log.h"

namespace ringway::control {
namespace {

namespace fs = std::filesystem;

constexpr base::Duration kQuietTime = std::chrono::milliseconds(200);
constexpr int kMaxSymlinks = 40;
constexpr uint32_t kNameEvents = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;
constexpr uint32_t kContentEvents = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB;

// The kernel refuses a read lease while anybody has the file open for writing. That catches writers whose events do not
// show it, such as one that began before the watch. Only the file's owner and root may ask.
bool has_writer(const std::string& file) {
  const io::Fd fd(::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return fd && fcntl(fd.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return std::nullopt;
  return FileStamp{status.st_dev, status.st_ino, status.st_size,
                   status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

FileWatch::FileWatch(io::Loop& loop, std::string file, OnSettled on_settled)
    : file_(fs::absolute(std::move(file))),
      on_settled_(std::move(on_settled)),
      inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      watcher_(loop, inotify_.get(), [this](short) { read_events(); }),
      quiet_(loop, [this] { on_quiet(); }) {
  if (const int error = inotify_ ? follow_path() : errno) {
    throw std::system_error(error, std::generic_category(), "watch: cannot watch " + file_);
  }
  watcher_.watch(io::kReadable);
  quiet_.start(kQuietTime);
}

// Resolves the path as the kernel does, as far as it exists. Returns the errno if the last step cannot be watched.
int FileWatch::follow_path() {
  const std::set<Entry> old_path = std::exchange(path_, {});
  const Entry old_last_step = last_step_;
  const fs::path whole(file_);
  std::deque<fs::path> steps(whole.begin(), whole.end());
  fs::path directory;
  int error = 0;
  for (int symlinks = 0; !steps.empty() && symlinks <= kMaxSymlinks;) {
    const fs::path step = steps.front();
    steps.pop_front();
    const fs::path next = (directory / step).lexically_normal();
    if (step.empty() || step == "/" || step == "." || step == "..") {
      directory = next;
      continue;
    }
    const uint32_t events = kNameEvents | (steps.empty() ? kContentEvents : 0);
    last_step_ = {inotify_add_watch(inotify_.get(), directory.c_str(), events | IN_MASK_ADD | IN_EXCL_UNLINK), step};
    error = last_step_.first < 0 ? errno : 0;
    path_.insert(last_step_);
    std::error_code no_link;
    const fs::path target = fs::read_symlink(next, no_link);
    if (no_link == std::errc::no_such_file_or_directory) break;
    if (no_link) {
      directory = next;
    } else {
      steps.insert(steps.begin(), target.begin(), target.end());
      ++symlinks;
    }
  }
  for (const auto& [watch, name] : old_path) {
    const auto kept = path_.lower_bound({watch, ""});
    if (kept == path_.end() || kept->first != watch) inotify_rm_watch(inotify_.get(), watch);
  }
  if (last_step_ != old_last_step) being_written_ = false;
  return error;
}

void FileWatch::read_events() {
  alignas(inotify_event) std::array<char, 16 * 1024> buffer;
  const ssize_t size = ::read(inotify_.get(), buffer.data(), buffer.size());
  for (ssize_t at = 0; at < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(&buffer[at]);
    on_event(event);
    at += sizeof event + event.len;
  }
}

void FileWatch::on_event(const inotify_event& event) {
  const Entry entry{event.wd, event.len > 0 ? event.name : ""};
  const bool overflowed = (event.mask & IN_Q_OVERFLOW) != 0;
  if (!overflowed && !path_.contains(entry)) return;
  if (overflowed || (entry == last_step_ && (event.mask & IN_ATTRIB) == 0)) being_written_ = event.mask == IN_MODIFY;
  if (overflowed || (event.mask & kNameEvents) != 0) {
    if (const int error = follow_path()) {
      base::log(base::LogLevel::warning, "watch: cannot watch {}: {}", file_, std::generic_category().message(error));
    }
  }
  quiet_.start(kQuietTime);
}

void FileWatch::on_quiet() {
  const std::optional<FileStamp> stamp = stamp_of(file_);
  if (!stamp || being_written_) return;
  if (has_writer(file_)) return quiet_.start(kQuietTime);
  on_settled_(*stamp);
}

}  // namespace ringway::control
