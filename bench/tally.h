// What the loads that run until SIGINT share: their `main`, and a summary like load.lua's.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "sockets.h"

namespace ringway::bench {

using Clock = std::chrono::steady_clock;

inline std::atomic<bool> stopping = false;

// Later signals are ignored, or each would restart the wait for the last replies.
inline void stop_on_interrupt() {
  std::signal(SIGINT, [](int) {
    stopping = true;
    std::signal(SIGINT, SIG_IGN);
  });
}

struct Tally {
  void add_reply(Clock::time_point asked, size_t size) {
    waits_us.push_back(std::chrono::duration<float, std::micro>(Clock::now() - asked).count());
    bytes += size;
  }

  void print() {
    std::ranges::sort(waits_us);
    const size_t replies = waits_us.size();
    std::printf(R"({"requests": %zu, "bytes": %zu, "p99_us": %.0f, "errors": {"lost": %zu, "wrong": %zu}})", replies,
                bytes, replies > 0 ? waits_us[replies * 99 / 100] : 0.0, lost, wrong);
  }

  std::vector<float> waits_us;
  size_t bytes = 0;
  size_t lost = 0;
  size_t wrong = 0;
};

// The arguments are a port, a number of clients and what to send.
template <class Load>
int run_load(int argc, char** argv, const char* usage) {
  if (argc != 4) {
    std::fprintf(stderr, "usage: %s\n", usage);
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  stop_on_interrupt();
  Load(loopback(argv[1]), std::stoul(argv[2]), argv[3]).run().print();
  return 0;
}

}  // namespace ringway::bench
