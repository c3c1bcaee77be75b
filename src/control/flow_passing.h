// Sending UDP flows, with their sockets, to the next process.
#pragma once

#include <functional>

#include "io/loop.h"
#include "proxy/flow_record.h"

namespace ringway::control {

// Waits, but not for a receiver that has stopped reading. Returns how many went.
size_t send_flows(const io::Fd& channel, const std::vector<proxy::FlowRecord>& flows);

class FlowReceiver {
 public:
  // `done` comes when the sender has closed the channel.
  FlowReceiver(io::Loop& loop, io::Fd channel, std::function<void(proxy::FlowRecords)> done);

 private:
  void on_ready(short ready);

  io::Fd channel_;
  std::function<void(proxy::FlowRecords)> done_;
  proxy::FlowRecords flows_ = std::make_shared<std::vector<proxy::FlowRecord>>();
  io::Event event_;
};

}  // namespace ringway::control
