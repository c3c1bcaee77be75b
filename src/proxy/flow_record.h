// A UDP flow on its way from one process to the next.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/endpoint.h"
#include "io/datagram.h"

namespace ringway::proxy {

struct FlowRecord {
  base::Endpoint listen;
  unsigned socket_index = 0;  // among those that listen there
  io::DatagramPath path;
  std::string pool;
  std::string backend;
  io::Fd socket;  // so that the backend goes on seeing the same port
};

using FlowRecords = std::shared_ptr<std::vector<FlowRecord>>;

}  // namespace ringway::proxy
