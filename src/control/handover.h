// The messages of an upgrade, each one line of JSON. The two ends are different versions: add fields, and change none.
//
//   old to new: Handover
//   new to old: Hello, then an Outcome
//   old to new: a Report, which makes the new one the proxy, and more until it exits. Or kStopLine, if it gives up
//   new to old: kStopLine, if it is stopped while the old one still runs
//
// Flows go by a socket of their own.
#pragma once

#include <sys/types.h>

#include <span>

#include "control/memories.h"
#include "proxy/flow_record.h"

namespace ringway::control {

// Holds the descriptor of the new process's end of the link.
constexpr const char* kUpgradeVariable = "RINGWAY_UPGRADE_FD";
constexpr std::string_view kStopLine = "stop";

struct Hello {
  pid_t pid = 0;
  std::string version;
};

// The work that an old process still has, by name. Zeros are left out.
struct Report {
  Hello from;
  std::map<std::string, uint64_t> listeners;
  std::map<std::string, std::map<std::string, uint64_t>> pools;
};

// The descriptors are inherited.
struct Handover {
  struct Sockets {
    std::vector<int> fds;
    bool activated = false;
  };
  // A process older still, which has work left.
  struct Elder {
    int link = -1;
    Report report;
  };

  int control = -1;
  int flows = -1;
  std::vector<Sockets> sockets;
  std::vector<Elder> elders;
  Memories memories;
};

// For Hello, Report and Handover. Reading throws std::exception.
template <class Message>
std::string write_message(const Message& message);
template <class Message>
Message read_message(const std::string& line);

// Without their sockets.
std::string write_flows(std::span<const proxy::FlowRecord> flows);
std::vector<proxy::FlowRecord> read_flows(const std::string& line);

}  // namespace ringway::control
