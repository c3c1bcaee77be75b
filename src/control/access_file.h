// The file that the access log goes to, across reloads and rotations.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/config.h"
#include "io/line_writer.h"

namespace ringway::control {

class AccessFile {
 public:
  struct Opened {
    std::string path;
    io::Fd fd;  // none when the log is off
  };

  // Throws std::runtime_error, naming the setting.
  static Opened open(const std::optional<config::AccessLog>& settings);

  // Holds the file until `commit`, which cannot fail, sends the lines there.
  void stage(Opened file) { staged_ = std::move(file); }
  void commit();
  // For when the workers have heard that the log is off.
  void close_if_off();
  // If that fails, the lines go where they went.
  void reopen();

  const std::shared_ptr<io::LineWriter>& writer() const { return writer_; }

 private:
  std::shared_ptr<io::LineWriter> writer_ = std::make_shared<io::LineWriter>();
  std::optional<std::string> path_;  // none when the log is off
  Opened staged_;
};

}  // namespace ringway::control
