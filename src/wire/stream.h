// One request and its response, as seen on the connection to a client or to a backend, whatever the HTTP version.
//
// A message is a head and, unless its body is Body::none, any number of body pieces and an end. Views are valid only
// during the call that passes them. A stream never raises an event from within a call to it.
#pragma once

#include <string_view>

#include "base/endpoint.h"
#include "base/failure.h"
#include "http/message.h"

namespace ringway::io {
class Socket;
}

namespace ringway::wire {

class Stream {
 public:
  // False means congested: stop until the drained event.
  virtual bool send_body(std::string_view bytes) = 0;
  virtual void send_end(const http::Fields& trailers) = 0;
  // Stops and restarts the incoming body. What has already been read still arrives.
  virtual void pause() = 0;
  virtual void resume() = 0;
  // The socket to which the outgoing body may be written as it is, or null.
  virtual io::Socket* body_socket() = 0;
  // After a 101: moves the connection into `socket`. `finish` is still owed.
  virtual void hand_over(io::Socket& socket) = 0;

 protected:
  ~Stream() = default;
};

class ClientEvents {
 public:
  virtual void on_request_body(std::string_view bytes) = 0;
  virtual void on_request_end(const http::Fields& trailers) = 0;
  virtual void on_client_drained() = 0;
  // The request cannot go on. `status` is what to answer if no response has begun, or 0 if the client is gone.
  virtual void on_client_failure(int status) = 0;
  // Where the rest of the request's body may go unseen, or null.
  virtual io::Socket* request_body_sink() { return nullptr; }
  virtual void on_request_body_passed(size_t /*bytes*/) {}

 protected:
  ~ClientEvents() = default;
};

class ClientStream : public Stream {
 public:
  // Needed by whoever does not `finish` within on_request.
  virtual void attach(ClientEvents& events) = 0;
  // The request as it was received, from the end of on_request until the final response has begun.
  virtual http::Request& request() = 0;
  // Whether the request is known to be a gRPC call, even if it is refused.
  virtual bool is_grpc() const { return false; }
  // Of its connection; none on a Unix socket.
  virtual std::optional<base::Ends> ends() const = 0;
  // Any number of interim responses and then the final one. False means congested.
  virtual bool send_response(const http::Response& response) = 0;
  // Ends the use of the stream; no event follows. An unfinished response stays visibly unfinished.
  virtual void finish() = 0;

 protected:
  ~ClientStream() = default;
};

class BackendEvents {
 public:
  virtual void on_backend_connected() {}
  // Interim responses come here too.
  virtual void on_response(http::Response& response) = 0;
  virtual void on_response_body(std::string_view bytes) = 0;
  virtual void on_response_end(const http::Fields& trailers) = 0;
  virtual void on_backend_drained() {}
  virtual void on_backend_failure(base::Failure failure) = 0;
  // Where the rest of the response's body may go unseen, or null.
  virtual io::Socket* response_body_sink() { return nullptr; }
  virtual void on_response_body_passed(size_t /*bytes*/) {}

 protected:
  ~BackendEvents() = default;
};

class Keepalive;

class BackendStream : public Stream {
 public:
  // Whether the backend may have received any of the request.
  virtual bool request_sent() const = 0;
  // Writes what it can of the request now. False means that some waits for the drained event.
  virtual bool flush() = 0;
  // Ends the use of the stream, also after a failure; no event follows. A connection that can carry another request
  // waits in `keepalive`, if there is one; any other is closed.
  virtual void finish(Keepalive* keepalive) = 0;

 protected:
  ~BackendStream() = default;
};

}  // namespace ringway::wire
