// Idle connections to one backend. The one used last is taken first: it is the warmest and the least likely to be
// stale.
#pragma once

#include <boost/intrusive/list.hpp>

#include "config/config.h"
#include "wire/http1_client.h"

namespace ringway::wire {

class Keepalive {
 public:
  Keepalive() = default;
  ~Keepalive() { clear(); }

  void configure(const config::Keepalive& settings);
  // A connection that has been idle since `since` at the earliest, or null.
  Http1Client* take(base::Time since);
  void clear() { trim(0); }
  bool empty() const { return idle_.empty(); }

 private:
  friend class Http1Client;
  void put(Http1Client& connection);
  void remove(Http1Client& connection);
  void trim(size_t most);

  boost::intrusive::list<Http1Client> idle_;
  config::Keepalive settings_;
};

}  // namespace ringway::wire
