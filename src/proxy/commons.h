// What the workers share besides their snapshot. Nothing here is touched by a request on an open connection.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

namespace ringway::proxy {

class Doorman;

struct Commons {
  Commons(unsigned worker_count, bool inheriting) : workers(worker_count), awaits_flows(inheriting), doormen(workers) {}

  const unsigned workers;
  const bool awaits_flows;  // no datagram is read until Worker::resume_flows
  std::atomic<uint64_t> connections{0};
  std::mutex mutex;
  std::vector<Doorman*> doormen;  // by worker; null for one that has gone
};

}  // namespace ringway::proxy
