// The send and expect check over UDP.
#pragma once

#include "control/probe.h"
#include "io/datagram.h"

namespace ringway::control {

class DatagramProbe final : public Probe {
 public:
  DatagramProbe(io::Loop& loop, const wire::Dial& dial, Done done);

 private:
  void on_ready(short ready);
  void fail(int error);
  void close() override;

  std::shared_ptr<const io::Target> target_;
  std::string expect_;
  io::Fd socket_;
  io::Event event_;
  io::FunctionTimer failure_;
  int error_ = 0;
};

}  // namespace ringway::control
