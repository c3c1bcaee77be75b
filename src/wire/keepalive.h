// Connections to one backend that can take a request.
// The one used last is taken first: it is the warmest and the least likely to be stale.
#pragma once

#include <boost/intrusive/list.hpp>

#include "config/config.h"
#include "wire/backend_connection.h"

namespace ringway::wire {

class Keepalive {
 public:
  Keepalive() = default;
  ~Keepalive() { clear(); }

  void configure(const config::Keepalive& settings);
  // A connection that has been idle since `since` at the earliest, or null.
  BackendConnection* take(base::Time since);
  // A connection that is still being opened, and so cannot be stale, or null.
  BackendConnection* take_connecting();
  // False if none is idle.
  bool close_oldest();
  void clear() { trim(0); }
  bool empty() const { return idle_.empty(); }

 private:
  friend class BackendConnection;
  void trim(size_t most);

  boost::intrusive::list<BackendConnection> idle_;
  config::Keepalive settings_;
};

}  // namespace ringway::wire
