// An HTTP/1 connection from a client: one request at a time, its deadlines, and closing in stages.
#pragma once

#include "base/buffer.h"
#include "config/config.h"
#include "http/body_reader.h"
#include "io/socket.h"
#include "wire/server_events.h"

namespace ringway::wire {

class Http1Server final : private io::SocketHandler, private ClientStream {
 public:
  Http1Server(io::Loop& loop, ServerEvents& owner) : owner_(owner), socket_(loop, *this) {}

  void open(io::Fd fd, base::Traffic* traffic);
  // Or open this, and then `start`.
  io::Socket& socket() { return socket_; }
  const io::Socket& socket() const { return socket_; }
  void start(const Silence& so_far);
  // Closes once the current request, or one that is about to arrive, has been answered.
  void drain();
  // How long it has waited for a request; none if closing it would lose one.
  std::optional<base::Clock::duration> idle_time() const;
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
  std::optional<base::Ends> ends() const override { return socket_.ends(); }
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
  void on_silence();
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
  bool is_first_ : 1 = true;
  bool times_silence_ : 1 = false;  // the deadline is the one for on_silence
  bool draining_ : 1 = false;
  bool closed_ : 1 = false;
  io::Socket socket_;
};

}  // namespace ringway::wire
