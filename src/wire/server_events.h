// What a connection from a client needs of its owner, whatever the HTTP version.
#pragma once

#include "config/config.h"
#include "wire/stream.h"

namespace ringway::wire {

// A connection that has begun nothing yet, or half a head, is given this long before it counts as idle.
constexpr std::chrono::seconds kTimeToSpeak{1};

// A request may be on its way when an idle connection is told to drain; closing at once would fail it. A first one is
// given time for a lost packet, since a client does not repeat it.
constexpr base::Duration last_call(bool is_new) { return base::Duration(is_new ? 3000 : 500); }

// Of an HTTP/1 connection that awaits a request.
struct Silence {
  base::Duration length{};
  bool is_new = true;  // it has had none yet
};

// Whoever owns a connection from a client.
class ServerEvents {
 public:
  // Gives the limits and timeouts. Asked each time, so that a reload reaches open connections.
  virtual const config::Listener& settings() const = 0;
  virtual void on_request(ClientStream& stream, http::Request& request) = 0;
  // A request was malformed, too large or too slow. The owner answers it, and the connection finishes the stream.
  virtual void on_refused(ClientStream& stream, int status) = 0;
  // The client speaks HTTP/2. The owner may take the socket over, which is then the last event.
  virtual bool on_http2(io::Socket& /*socket*/, std::string_view /*unread*/) { return false; }
  // No request has come for a while, and no bytes wait. The owner may take the socket in the same way.
  virtual bool on_silence(io::Socket& /*socket*/, const Silence& /*silence*/) { return false; }
  // The last event. It may come from within a call to the connection or its stream, so dispose, never delete.
  virtual void on_closed() = 0;

 protected:
  ~ServerEvents() = default;
};

}  // namespace ringway::wire
