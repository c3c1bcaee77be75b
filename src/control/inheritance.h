// What a process is given at its start: by the one that it replaces, or by systemd's socket activation.
#pragma once

#include <memory>
#include <vector>

#include "control/handover.h"
#include "control/outcome.h"
#include "io/listen.h"

namespace ringway::control {

struct Inheritance {
  // For an upgrade, it returns in a new process that is not the old one's child. Call it before starting any thread.
  // Throws std::runtime_error.
  void receive();
  // Tells the old process, if there is one that still waits, why this one cannot start.
  void decline(const std::vector<std::string>& problems) const;

  io::Fd link;  // to the old process; with none, only `sockets` may hold anything
  io::Fd flows;
  std::shared_ptr<const io::ListenSockets> control;
  std::vector<std::shared_ptr<io::ListenSockets>> sockets;
  std::vector<Handover::Elder> elders;
  Memories memories;
};

}  // namespace ringway::control
