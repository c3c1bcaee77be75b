// An HTTP/2 connection from a client.
#pragma once

#include "wire/http2_connection.h"
#include "wire/server_events.h"

namespace ringway::wire {

class Http2Server final : public Http2Connection {
 public:
  // Takes the connection over, with its preface unread.
  Http2Server(io::Socket& socket, ServerEvents& owner);

  // Tells the client to start no more requests, and closes when those that it had started are answered.
  void drain();
  // How long it has been silent; none if closing it would lose a request.
  std::optional<base::Clock::duration> idle_time() const;
  void abort();

 private:
  class Request;
  enum class Phase : uint8_t { open, warned, going_away, lingering };

  Http2Stream* accept_stream() override;
  void on_ping_answered() override;
  void on_written(bool finished) override;
  void on_broken() override { close(); }
  size_t on_data(std::string_view bytes) override;
  void on_eof() override { close(); }
  void on_timeout() override;
  void on_error(int /*error*/) override { close(); }

  void go_away();
  void close();

  ServerEvents& owner_;
  Phase phase_ = Phase::open;
  bool ping_is_due_ = false;
  bool is_stalled_ = false;
};

}  // namespace ringway::wire
