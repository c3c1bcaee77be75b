// An HTTP/1.1 connection to a backend.
#pragma once

#include "config/config.h"
#include "http/body_reader.h"
#include "io/loop.h"
#include "io/socket.h"
#include "wire/backend_connection.h"

namespace ringway::wire {

class Http1Client final : public BackendConnection, private io::SocketHandler, private BackendStream {
 public:
  // Make it with io::spawn, and send a request at once.
  Http1Client(io::Loop& loop, std::shared_ptr<const io::Target> target, base::Duration connect_timeout,
              base::Traffic* traffic, io::Prelude prelude = {});

  BackendStream& send_request(const http::Request& request, BackendEvents& events,
                              const config::BackendTimeouts& timeouts, const http::Limits& limits,
                              Keepalive* keepalive = nullptr) override;

 private:
  enum class Input : uint8_t { head, body, complete };

  void on_dropped() override { close(); }
  void on_connected() override;
  size_t on_data(std::string_view bytes) override;
  void on_eof() override;
  void on_drained() override;
  void on_timeout() override;
  void on_error(int error) override;
  io::Shortcut shortcut() override;
  void on_shortcut_taken(size_t bytes) override;

  bool send_body(std::string_view bytes) override;
  void send_end(const http::Fields& trailers) override;
  void pause() override { socket_.pause(); }
  void resume() override { socket_.resume(); }
  io::Socket* body_socket() override { return chunked_ ? nullptr : &socket_; }
  void hand_over(io::Socket& socket) override { socket.take_over(socket_); }
  bool request_sent() const override { return socket_.sent_since_mark(); }
  bool flush() override;
  void finish(Keepalive* keepalive) override;

  size_t read_head(std::string_view bytes);
  size_t read_body(std::string_view bytes);
  void on_lost();
  void fail(base::Cause cause);
  void close();

  BackendEvents* events_ = nullptr;
  base::Duration head_timeout_{};
  base::Duration body_timeout_{};
  http::Limits limits_;
  base::Buffer offered_;  // the protocols that the request would upgrade to
  http::BodyReader body_;
  uint32_t scanned_ = 0;  // how much of an unfinished head has been seen
  Input input_ = Input::head;
  bool connected_ : 1 = false;
  bool reused_ : 1 = false;
  bool answered_ : 1 = false;
  bool persistent_ : 1 = false;
  bool is_head_ : 1 = false;
  bool awaits_continue_ : 1 = false;
  bool chunked_ : 1 = false;
  bool request_complete_ : 1 = false;
  io::Socket socket_;
};

}  // namespace ringway::wire
