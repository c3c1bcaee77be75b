// Opening the file and handing it to the writer.
#include "control/access_file.h"

#include <system_error>

#include "base/log.h"

namespace ringway::control {
namespace {

io::Fd open_path(const std::string& path) try {
  return io::LineWriter::open(path);
} catch (const std::system_error& error) {
  throw std::runtime_error(
      fmt::format("access_log: cannot open {}: {}", path.empty() ? "stdout" : path, error.code().message()));
}

}  // namespace

AccessFile::Opened AccessFile::open(const std::optional<config::AccessLog>& settings) {
  return settings ? Opened{settings->path, open_path(settings->path)} : Opened{};
}

void AccessFile::commit() {
  path_.reset();
  if (!staged_.fd) return;
  path_ = staged_.path;
  writer_->redirect(std::move(staged_.fd));
}

void AccessFile::close_if_off() {
  if (!path_) writer_->redirect({});
}

void AccessFile::reopen() try {
  if (!path_ && !staged_.fd) return base::log(base::LogLevel::warning, "ignoring SIGUSR1: there is no access log");
  // Or a reload under way would bring back the file that was rotated.
  if (staged_.fd) staged_.fd = open_path(staged_.path);
  if (path_) writer_->redirect(open_path(*path_));
  base::log(base::LogLevel::info, "reopened the access log");
} catch (const std::runtime_error& failure) {
  base::log(base::LogLevel::error, "{}; still writing to the old file", failure.what());
}

}  // namespace ringway::control
