#include "wire/http2_server.h"

#include <fmt/format.h>
#include <nghttp2/nghttp2.h>

#include "http/grpc.h"
#include "wire/scratch.h"

namespace ringway::wire {
namespace {

using namespace std::chrono_literals;

// How long requests that crossed the first GOAWAY are awaited, if the client does not answer the ping that follows it.
constexpr base::Duration kPingPatience = 1s;
constexpr base::Duration kLinger = 2s;

}  // namespace

class Http2Server::Request final : public Http2Stream, private ClientStream {
 public:
  explicit Request(Http2Server& server) : Http2Stream(server), server_(server) {
    start(server.owner_.settings().timeouts.request_head);
  }

 private:
  const http::Limits& limits() const override { return server_.owner_.settings().limits; }

  void on_fields(bool ended) override {
    if (begun_) return on_trailers();
    begun_ = true;
    cancel();
    head_ = std::exchange(incoming_, {});
    head_ended_ = ended;
    http::Request& request = scratch_request();
    // Of a head that is too large, this reads the fields within the limits, which tell how to answer it.
    const bool well_formed = head_.read(request, ended);
    is_head_ = request.is_head();
    is_grpc_ = http::is_grpc(request);
    if (head_.too_large()) return refuse(431);
    if (!well_formed) {
      // The reset goes in place of the answer, which is only counted.
      reset(NGHTTP2_PROTOCOL_ERROR);
      server_.owner_.on_refused(*this, 400);
      return release();
    }
    if (request.method == "CONNECT") return refuse(405);
    has_body_ = request.body != http::Body::none;
    const config::ClientTimeouts& timeouts = server_.owner_.settings().timeouts;
    // A gRPC stream may rightly be quiet for long.
    patience_ = has_body_ && is_grpc_ ? timeouts.tunnel : timeouts.stall;
    note_progress();
    server_.owner_.on_request(*this, request);
  }

  void on_trailers() {
    if (incoming_.too_large()) return events_->on_client_failure(431);
    http::Fields& trailers = scratch_trailers();
    incoming_.read_trailers(trailers);
    if (has_body_) events_->on_request_end(trailers);
  }

  void on_body(std::string_view bytes) override {
    note_progress();
    if (has_body_ && !bytes.empty()) events_->on_request_body(bytes);
  }
  void on_body_end() override {
    if (has_body_) events_->on_request_end({});
  }
  void on_output_progress() override { note_progress(); }
  void on_output_drained() override { events_->on_client_drained(); }
  void on_closed(uint32_t error) override {
    // Both messages are whole, but the end of the request may still be on its way to the backend.
    if (error == NGHTTP2_NO_ERROR && input_ended_ && output_ended_) return;
    events_ != nullptr ? events_->on_client_failure(0) : release();
  }

  bool awaits_client() const { return congested_ || (has_body_ && !input_ended_ && !paused_); }
  void note_progress() {
    if (released_ && !has_output()) return cancel();
    if (released_ || awaits_client()) start(patience_);
  }
  void on_timer() override {
    // The connection's own deadline tells a slow reader from one that has stopped.
    if (server_.is_stalled_ && (released_ || congested_)) return start(patience_);
    if (released_) return reset(NGHTTP2_CANCEL);
    // No other frame may come until a head is finished.
    if (!begun_) return server_.close();
    if (!awaits_client()) return;
    events_->on_client_failure(congested_ ? 0 : 408);
  }

  void refuse(int status) {
    server_.owner_.on_refused(*this, status);
    finish();
  }

  void attach(ClientEvents& events) override { events_ = &events; }
  http::Request& request() override {
    head_.read(scratch_request(), head_ended_);
    return scratch_request();
  }
  bool is_grpc() const override { return is_grpc_; }
  std::optional<base::Ends> ends() const override { return server_.socket_.ends(); }

  bool send_response(const http::Response& response) override {
    const fmt::format_int status(response.status);
    const bool interim = response.is_interim();
    write_head({{":status", {status.data(), status.size()}}}, response, interim,
               response.body != http::Body::none && !is_head_);
    if (!interim) head_.clear();
    return flowing(check_congestion());
  }
  bool send_body(std::string_view bytes) override { return is_head_ || flowing(write_body(bytes)); }
  void send_end(const http::Fields& trailers) override { write_end(trailers); }
  bool flowing(bool result) {
    if (!result && !running()) start(patience_);
    return result;
  }

  void pause() override { pause_input(); }
  void resume() override {
    resume_input();
    note_progress();
  }
  io::Socket* body_socket() override { return nullptr; }
  // HTTP/2 has no upgrades.
  void hand_over(io::Socket& /*socket*/) override {}

  void finish() override {
    events_ = nullptr;
    if (!output_ended_) {
      reset(NGHTTP2_INTERNAL_ERROR);
    } else if (!input_ended_ && nghttp2_session_get_stream_local_close(server_.session(), id_) == 1) {
      reset(NGHTTP2_NO_ERROR);
    }
    release();
    // The end of the response may wait behind a shut window.
    if (!closed_ && has_output()) start(patience_);
  }

  Http2Server& server_;
  ClientEvents* events_ = nullptr;
  http::FieldBlock head_;  // kept so that a retry can read the request again
  base::Duration patience_{};
  bool begun_ = false;
  bool head_ended_ = false;
  bool is_head_ = false;
  bool is_grpc_ = false;
  bool has_body_ = false;
};

Http2Server::Http2Server(io::Socket& socket, ServerEvents& owner)
    : Http2Connection(socket.loop(), Role::server, owner.settings().limits), owner_(owner) {
  socket_.take_over(socket);
  socket_.expire_when_idle(owner.settings().timeouts.idle);
}

Http2Stream* Http2Server::accept_stream() { return &io::spawn<Request>(*this); }

size_t Http2Server::on_data(std::string_view bytes) {
  return phase_ == Phase::lingering ? bytes.size() : Http2Connection::on_data(bytes);
}

void Http2Server::drain() {
  if (phase_ != Phase::open) return;
  phase_ = Phase::warned;
  nghttp2_submit_shutdown_notice(session());
  // Behind the notice, which a PING would overtake if both waited together.
  ping_is_due_ = true;
  want_output();
  socket_.expire_after(kPingPatience);
}

std::optional<base::Clock::duration> Http2Server::idle_time() const {
  if (phase_ != Phase::open || has_streams() || socket_.has_output()) return std::nullopt;
  const base::Clock::duration waited = owner_.settings().timeouts.idle - socket_.time_left();
  if (nghttp2_session_get_last_proc_stream_id(session()) == 0 && waited < kTimeToSpeak) return std::nullopt;
  return waited;
}

void Http2Server::abort() {
  // This tells a client whose request crosses the close that it may send it again.
  if (idle_time() && nghttp2_session_terminate_session(session(), NGHTTP2_NO_ERROR) == 0) on_output_wanted();
  close();
}

void Http2Server::on_ping_answered() {
  if (phase_ == Phase::warned) go_away();
}

void Http2Server::go_away() {
  phase_ = Phase::going_away;
  nghttp2_submit_goaway(session(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session()),
                        NGHTTP2_NO_ERROR, nullptr, 0);
  want_output();
  socket_.expire_when_idle(owner_.settings().timeouts.stall);
}

void Http2Server::on_written(bool finished) {
  if (std::exchange(ping_is_due_, false)) {
    nghttp2_submit_ping(session(), NGHTTP2_FLAG_NONE, nullptr);
    want_output();
  }
  if (std::exchange(is_stalled_, socket_.congested()) != socket_.congested() && phase_ == Phase::open) {
    socket_.expire_when_idle(is_stalled_ ? owner_.settings().timeouts.stall : owner_.settings().timeouts.idle);
  }
  if (!finished || phase_ == Phase::lingering || socket_.congested()) return;
  // Input that met a closed socket would draw a reset, which could destroy the last frames.
  phase_ = Phase::lingering;
  socket_.shutdown();
  socket_.expire_after(kLinger);
}

void Http2Server::on_timeout() {
  if (phase_ == Phase::warned) return go_away();
  // After a plain close, the kernel would keep what the client is not reading.
  if (socket_.congested()) socket_.reset();
  if (phase_ == Phase::lingering || !socket_.is_open()) return close();
  if (first_in_use() != nullptr) return socket_.expire_when_idle(owner_.settings().timeouts.idle);
  phase_ == Phase::open ? go_away() : close();
}

void Http2Server::close() {
  if (is_torn_down()) return;
  tear_down();
  owner_.on_closed();
}

}  // namespace ringway::wire
