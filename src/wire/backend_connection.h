// A connection to a backend, of any HTTP version. It disposes of itself when it has no request and is not kept alive.
#pragma once

#include <boost/intrusive/list_hook.hpp>

#include "config/config.h"
#include "io/loop.h"
#include "wire/stream.h"

namespace ringway::wire {

class BackendConnection : public io::Disposable, public boost::intrusive::list_base_hook<> {
 public:
  // A connection that can carry more requests meanwhile joins `keepalive`, if there is one.
  virtual BackendStream& send_request(const http::Request& request, BackendEvents& events,
                                      const config::BackendTimeouts& timeouts, const http::Limits& limits,
                                      Keepalive* keepalive) = 0;

 protected:
  // Does nothing if it is in one already.
  void join(Keepalive& keepalive);
  void leave_keepalive();
  bool is_kept() const { return keepalive_ != nullptr; }
  base::Duration idle_limit() const;

  base::Time idle_since_;  // the far future while it carries a request

 private:
  friend class Keepalive;
  // It has been put out of its keepalive.
  virtual void on_dropped() = 0;
  // Only a connection that requests share is kept that early.
  virtual bool is_connecting() const { return false; }

  Keepalive* keepalive_ = nullptr;
};

}  // namespace ringway::wire
