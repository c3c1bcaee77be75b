// Noticing that a file has changed and settled, also when it is replaced or a symlink on the way to it is.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "io/event.h"
#include "io/fd.h"
#include "io/timer.h"

struct inotify_event;

namespace ringway::control {

// Tells one version of a file from another.
struct FileStamp {
  dev_t device = 0;
  ino_t inode = 0;
  off_t size = 0;
  int64_t changed_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

// None if there is no such file.
std::optional<FileStamp> stamp_of(const std::string& file);

class FileWatch {
 public:
  using OnSettled = std::function<void(const FileStamp&)>;

  // Reports the file as it is first, and may report one version more than once. Throws std::runtime_error.
  FileWatch(io::Loop& loop, std::string file, OnSettled on_settled);

 private:
  // A name in a watched directory.
  using Entry = std::pair<int, std::string>;

  int follow_path();
  void read_events();
  void on_event(const inotify_event& event);
  void on_quiet();

  std::string file_;
  OnSettled on_settled_;
  io::Fd inotify_;
  std::set<Entry> path_;  // every step on the way to the file
  Entry last_step_;
  bool being_written_ = false;
  io::Watcher watcher_;
  io::FunctionTimer quiet_;
};

}  // namespace ringway::control
