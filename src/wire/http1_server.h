// An HTTP/1 connection from a client: one request at a time, its deadlines, and closing in stages.
#pragma once

#include "base/buffer.h"
#include "config/config.h"
#include "http/body_reader.h"
#include "io/socket.h"
#include "wire/stream.h"

namespace ringway::wire {

// Whoever owns a connection from a client.
class ServerEvents {
 public:
  // Gives the limits and timeouts. Asked each time, so that a reload reaches open connections.
  virtual const config::Listener& settings() const = 0;
  virtual void on_request(ClientStream& stream, http::Request& request) = 0;
  // A request was malformed, too large or too slow. The owner answers it, and the connection finishes the stream.
  virtual void on_refused(ClientStream& stream, int status) = 0;
  // The last event. It may come from within a call to the connection or its stream, so dispose, never delete.
  virtual void on_closed() = 0;

 protected:
  ~ServerEvents() = default;
};

class Http1Server final : private io::SocketHandler, private ClientStream {
 public:
  Http1Server(io::Loop& loop, ServerEvents& owner) : owner_(owner), socket_(loop, *this) {}

  void open(io::Fd fd, base::Traffic* traffic);
  // Closes once the current request, or one that is about to arrive, has been answered.
  void drain();
  // Closes now.
  void abort();

 private:
  enum class Input : uint8_t { head, body, complete, broken, discard };
  enum class Output : uint8_t { none, awaited, raw, chunked, until_close, omitted, complete };

  size_t on_data(std::string_view bytes) override;
  void on_eof() override;
  void on_drained() override;
  void on_timeout() override;
  void on_error(int error) override;
  io::Shortcut shortcut() override;
  void on_shortcut_taken(size_t bytes) override;

  void attach(ClientEvents& events) override { events_ = &events; }
  http::Request& request() override;
  bool send_response(const http::Response& response) override;
  bool send_body(std::string_view bytes) override;
  void send_end(const http::Fields& trailers) override;
  void pause() override { socket_.pause(); }
  void resume() override;
  io::Socket* body_socket() override;
  void hand_over(io::Socket& socket) override { socket.take_over(socket_); }
  void finish() override;

  size_t read_head(std::string_view bytes);
  size_t read_body(std::string_view bytes);
  void end_request(const http::Fields& trailers);
  void fail_request(int status);
  void refuse(int status);
  void await_request();
  void close_in_stages();
  void close();

  ServerEvents& owner_;
  ClientEvents* events_ = nullptr;
  base::Buffer head_;  // kept so that a retry can read the request again
  http::BodyReader body_;
  uint32_t scanned_ = 0;  // how much of an unfinished head has been seen
  Input input_ = Input::head;
  Output output_ = Output::none;
  http::Version version_ = http::Version::http11;
  bool is_head_ : 1 = false;
  bool persistent_ : 1 = true;
  bool said_goodbye_ : 1 = false;  // the client asked to close, and sent nothing after that head
  bool awaits_continue_ : 1 = false;
  bool draining_ : 1 = false;
  bool closed_ : 1 = false;
  io::Socket socket_;
};

}  // namespace ringway::wire
