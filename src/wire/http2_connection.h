// What both ends of HTTP/2 share: nghttp2's session on a socket, and streams whose bodies obey flow control.
//
// A stream's window opens only as its body is passed on, while the connection's opens at once. So a slow peer holds
// back its own stream, by a bounded amount, and no other.
#pragma once

#include <boost/intrusive/list.hpp>
#include <memory>
#include <string>
#include <vector>

#include "base/stock.h"
#include "http/field_block.h"
#include "io/loop.h"
#include "io/socket.h"

struct nghttp2_session;

namespace ringway::wire {

class Http2Connection;

// It disposes of itself once both its user and nghttp2 are done with it.
class Http2Stream : public io::Disposable,
                    public base::Stocked,
                    public boost::intrusive::list_base_hook<>,
                    protected io::Timer {
 protected:
  using Pseudo = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  explicit Http2Stream(Http2Connection& connection);

  // On a client, this opens the stream. False if it cannot be opened.
  bool write_head(Pseudo pseudo, const http::Message& message, bool interim, bool has_body);
  bool write_body(std::string_view bytes);
  void write_end(const http::Fields& trailers);
  // As for write_body, after something else was written.
  bool check_congestion();
  // True if no body waits to be written. Otherwise the drained event comes when none does.
  bool await_output();
  bool has_output() const { return !output_.empty(); }
  void pause_input() { paused_ = true; }
  void resume_input();
  void reset(uint32_t error);
  // Its user is done. Whatever output is complete still goes.
  void release();

  virtual const http::Limits& limits() const = 0;
  virtual void on_fields(bool ended) = 0;
  virtual void on_body(std::string_view bytes) = 0;
  virtual void on_body_end() = 0;
  virtual void on_output_progress() = 0;
  virtual void on_output_drained() = 0;
  virtual void on_closed(uint32_t error) = 0;

  http::FieldBlock incoming_;
  int32_t id_ = 0;
  bool head_sent_ = false;
  bool input_ended_ = false;
  bool output_ended_ = false;  // all of it has been given, though some may wait
  bool paused_ = false;
  bool congested_ = false;
  bool released_ = false;
  bool closed_ = false;

 private:
  friend class Http2Connection;

  void wake_output();
  void mark_closed(uint32_t error);
  void dispose_if_done();

  Http2Connection& connection_;
  base::Buffer output_;
  std::vector<std::pair<std::string, std::string>> trailers_;
  size_t withheld_ = 0;  // window that the peer is owed
  bool deferred_ = false;
  bool flushing_ = false;
};

class Http2Connection : protected io::SocketHandler {
 public:
  static constexpr uint32_t kMostStreams = 128;

  io::Loop& loop() const { return socket_.loop(); }

 protected:
  enum class Role { server, client };

  Http2Connection(io::Loop& loop, Role role, const http::Limits& limits);
  ~Http2Connection();

  nghttp2_session* session() const { return session_.get(); }
  // Has nghttp2's frames written at the end of the turn.
  void want_output() { socket_.ask_for_output(); }
  // Closes the socket and every stream.
  void tear_down();
  // The oldest stream that has not been released, or null.
  Http2Stream* first_in_use();
  bool is_torn_down() const { return torn_down_; }
  bool has_streams() const { return !streams_.empty(); }

  // A server's streams begin with the peer's HEADERS.
  virtual Http2Stream* accept_stream() { return nullptr; }
  virtual void on_ping_answered() {}
  virtual void on_goaway() {}
  // After each round of writing. `finished`: the session has nothing more to read or write.
  virtual void on_written(bool finished) = 0;
  virtual void on_broken() = 0;

  size_t on_data(std::string_view bytes) override;
  void on_drained() override;
  void on_output_wanted() override;

  io::Socket socket_;

 private:
  friend class Http2Stream;
  struct Callbacks;

  void open_windows();

  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  boost::intrusive::list<Http2Stream> streams_;
  Role role_;
  bool has_congested_streams_ = false;
  bool owes_window_ = false;
  bool torn_down_ = false;
};

}  // namespace ringway::wire
