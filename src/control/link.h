// Lines of text between an old process and the one that replaces it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/loop.h"

namespace ringway::control {

class Link {
 public:
  // Neither function may destroy the link. `on_end` comes once, when the other process has gone.
  Link(io::Loop& loop, io::Fd fd, std::function<void(const std::string& line)> on_line, std::function<void()> on_end);
  Link(const Link&) = delete;
  ~Link() { loop_.keep_for_a_turn(std::move(fd_)); }

  // With its newline.
  void send(std::string_view line);
  bool has_output() const { return !output_.empty(); }
  bool ended() const { return event_.interest() == 0; }
  int fd() const { return fd_->get(); }

 private:
  void on_ready(short ready);
  void flush();

  io::Loop& loop_;
  std::shared_ptr<io::Fd> fd_;
  std::function<void(const std::string&)> on_line_;
  std::function<void()> on_end_;
  std::string input_;
  std::string output_;
  io::Event event_;
};

}  // namespace ringway::control
