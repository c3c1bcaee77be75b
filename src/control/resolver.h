// Looking up host names and services with c-ares, on an event loop.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "config/config.h"
#include "control/records.h"
#include "io/event.h"
#include "io/loop.h"
#include "io/timer.h"

struct ares_channeldata;

namespace ringway::control {

enum class Query { addresses, ipv4, ipv6, services };

struct Answer {
  Records records;      // in normal form; empty when the lookup failed
  std::string error;    // why it did
  bool absent = false;  // a server said that there are no such records
};

class Resolver {
 public:
  using Done = std::function<void(const Answer&)>;

  // Reads resolv.conf. Throws std::runtime_error.
  Resolver(io::Loop& loop, const config::Dns& settings);
  Resolver(const Resolver&) = delete;
  // Lookups that are under way are never answered.
  ~Resolver();

  // `done` is called in a later turn.
  void look_up(const std::string& name, Query query, Done done);
  bool idle() const { return under_way_ == 0; }

 private:
  struct Lookup;
  struct Socket {
    void on_ready(short ready) { resolver->process(fd, ready); }

    Resolver* resolver = nullptr;
    int fd = -1;
    bool open = false;
    io::Event event;
  };

  void watch(int fd, short interest);
  void process(int fd, short ready);
  void set_timer();

  io::Loop& loop_;
  std::map<int, Socket> sockets_;
  io::FunctionTimer timer_;
  size_t under_way_ = 0;
  std::unique_ptr<ares_channeldata, void (*)(ares_channeldata*)> channel_;
};

}  // namespace ringway::control
