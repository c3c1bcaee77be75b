// The process that is to replace this one, from its start until this one exits.
#pragma once

#include <functional>
#include <optional>

#include "control/handover.h"
#include "control/link.h"
#include "io/timer.h"

namespace ringway::control {

struct Launch {
  std::string program;
  std::string config_file;
};

class Successor {
 public:
  struct Events {
    // Once, and it may destroy the successor. With no problems, the new process is serving.
    std::function<void(std::vector<std::string> problems)> on_started;
    std::function<void()> on_stop;
  };

  // Throws std::runtime_error.
  Successor(io::Loop& loop, const Launch& launch, Handover handover, Events events);
  Successor(const Successor&) = delete;
  ~Successor() { reap(); }

  // Stops a process that has had no report.
  void dismiss();

  const Hello& identity() const { return hello_; }
  // The first makes it the proxy. One that it is not keeping up with is skipped.
  void report(const Report& report);
  // Once, with all of them.
  void give(const std::vector<proxy::FlowRecord>& flows);

 private:
  void on_line(const std::string& line);
  void on_end();
  void on_timer();
  void conclude(std::vector<std::string> problems);
  void signal(int number) const;
  std::string reap();

  Events events_;
  pid_t child_ = 0;  // it leaves the work to a child of its own
  Hello hello_;
  std::optional<std::vector<std::string>> problems_;  // once it has started or failed
  io::Fd flows_;
  std::optional<Link> link_;
  io::FunctionTimer timer_;
};

}  // namespace ringway::control
