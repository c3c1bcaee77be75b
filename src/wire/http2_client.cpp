#include "wire/http2_client.h"

#include <nghttp2/nghttp2.h>

#include "wire/scratch.h"

namespace ringway::wire {
namespace {

// How long a backend has to read the end of an upload from a connection that is no longer wanted.
constexpr std::chrono::seconds kLinger{30};

}  // namespace

using base::Cause;

class Http2Client::Call final : public Http2Stream, public BackendStream {
 public:
  Call(Http2Client& client, BackendEvents& events, const config::BackendTimeouts& timeouts, const http::Limits& limits)
      : Http2Stream(client),
        client_(client),
        events_(events),
        timeouts_(timeouts),
        limits_(limits),
        is_first_(!client.used_),
        reused_(client.connected_) {}

  void send(const http::Request& request) {
    is_head_ = request.is_head();
    has_body_ = request.body != http::Body::none;
    const bool opened = write_head({{":method", request.method},
                                    {":scheme", client_.scheme_},
                                    {":authority", request.authority},
                                    {":path", request.target},
                                    {"te", request.accepts_trailers ? "trailers" : ""}},
                                   request, false, has_body_);
    opened ? note_progress() : start({});
  }
  void announce_connection() { events_.on_backend_connected(); }

 private:
  // A backend could otherwise send interim responses faster than the client reads them.
  static constexpr unsigned kMostInterim = 16;

  const http::Limits& limits() const override { return limits_; }

  void on_fields(bool ended) override {
    const http::FieldBlock block = std::exchange(incoming_, {});
    if (block.too_large()) return fail(Cause::bad_response);
    if (answered_) {
      block.read_trailers(scratch_trailers());
      return end_response(scratch_trailers());
    }
    http::Response& response = scratch_response();
    block.read(response, ended, is_head_);
    if (response.status < 100 || response.status == 101 || ++heads_ > kMostInterim) return fail(Cause::bad_response);
    answered_ = !response.is_interim();
    complete_ = answered_ && response.body == http::Body::none;
    note_progress();
    events_.on_response(response);
  }

  void on_body(std::string_view bytes) override {
    note_progress();
    if (!complete_ && !bytes.empty()) events_.on_response_body(bytes);
  }
  void on_body_end() override { end_response({}); }
  void end_response(const http::Fields& trailers) {
    if (!std::exchange(complete_, true)) events_.on_response_end(trailers);
  }
  void on_output_progress() override { note_progress(); }
  void on_output_drained() override { events_.on_backend_drained(); }

  void on_closed(uint32_t error) override {
    if (std::optional<base::Failure>& shared = client_.failure_) {
      const base::Failure failure = *shared;
      shared->echo = true;
      return events_.on_backend_failure(failure);
    }
    // A refused stream, like one above a GOAWAY's last, was never acted on.
    const bool sent = head_sent_ && error != NGHTTP2_REFUSED_STREAM;
    // Any stream but the first may have been one too many, and do better on another connection.
    const bool went_stale = heads_ == 0 && (sent ? reused_ && client_.is_torn_down() : !is_first_);
    const Cause usual = error == NGHTTP2_PROTOCOL_ERROR ? Cause::bad_response
                        : went_stale                    ? Cause::stale_keepalive
                                                        : Cause::closed;
    events_.on_backend_failure({usual, sent});
  }

  void note_progress() {
    if (!released_) start(answered_ ? timeouts_.response_body : timeouts_.response_head);
  }
  void on_timer() override {
    if (closed_) return on_closed(NGHTTP2_REFUSED_STREAM);
    // While the client is the slow one, its own deadline applies.
    if (!client_.connected_ || paused_ || (!output_ended_ && !congested_)) return note_progress();
    // It may be the whole connection that is dead.
    client_.retire();
    fail(answered_ ? Cause::body_timeout : Cause::response_timeout);
  }
  void fail(Cause cause) { events_.on_backend_failure({cause, head_sent_}); }

  bool send_body(std::string_view bytes) override { return write_body(bytes); }
  void send_end(const http::Fields& trailers) override {
    write_end(trailers);
    if (!closed_) note_progress();
  }
  void pause() override { pause_input(); }
  void resume() override {
    if (paused_ && !closed_) note_progress();
    resume_input();
  }
  io::Socket* body_socket() override { return nullptr; }
  // HTTP/2 has no upgrades.
  void hand_over(io::Socket& /*socket*/) override {}
  bool request_sent() const override { return head_sent_; }
  bool flush() override { return await_output(); }

  void finish(Keepalive* keepalive) override {
    const bool whole = input_ended_ && output_ended_ && !has_output();
    if (!whole) reset(NGHTTP2_CANCEL);
    // Clients that all give up before the timeout must not keep a dead connection in use.
    if (!whole && client_.silence() >= timeouts_.response_head) client_.retire();
    client_.carried_upload_ |= whole && has_body_;
    release();
    client_.on_call_finished(keepalive);
  }

  Http2Client& client_;
  BackendEvents& events_;
  config::BackendTimeouts timeouts_;
  http::Limits limits_;
  unsigned heads_ = 0;
  bool is_first_;
  bool reused_;
  bool is_head_ = false;
  bool has_body_ = false;
  bool answered_ = false;
  bool complete_ = false;
};

Http2Client::Http2Client(io::Loop& loop, std::shared_ptr<const io::Target> target, base::Duration connect_timeout,
                         base::Traffic* traffic, io::Prelude prelude)
    : Http2Connection(loop, Role::client, {}), scheme_(prelude.tls ? "https" : "http") {
  socket_.connect(std::move(target), connect_timeout, traffic, std::move(prelude));
}

BackendStream& Http2Client::send_request(const http::Request& request, BackendEvents& events,
                                         const config::BackendTimeouts& timeouts, const http::Limits& limits,
                                         Keepalive* keepalive) {
  Call& call = io::spawn<Call>(*this, events, timeouts, limits);
  used_ = true;
  ++calls_;
  idle_since_ = base::Time::max();
  if (!unanswered_since_) unanswered_since_ = Http2Connection::loop().now();
  call.send(request);
  offer(keepalive);
  return call;
}

void Http2Client::offer(Keepalive* keepalive) {
  if (keepalive == nullptr || retired_ || nghttp2_session_check_request_allowed(session()) == 0) return;
  const uint32_t allowed = nghttp2_session_get_remote_settings(session(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  if (calls_ < std::min(allowed, kMostStreams)) join(*keepalive);
}

void Http2Client::retire() {
  retired_ = true;
  leave_keepalive();
}

base::Clock::duration Http2Client::silence() {
  const base::Time now = Http2Connection::loop().now();
  return now - unanswered_since_.value_or(now);
}

void Http2Client::on_call_finished(Keepalive* keepalive) {
  --calls_;
  if (is_torn_down()) return;
  offer(keepalive);
  if (calls_ > 0 || is_torn_down()) return;
  if (!is_kept() || !connected_) return wind_up();
  idle_since_ = Http2Connection::loop().now();
  socket_.expire_after(idle_limit());
}

void Http2Client::on_connected() {
  connected_ = true;
  if (Http2Stream* first = first_in_use()) static_cast<Call*>(first)->announce_connection();
}

size_t Http2Client::on_data(std::string_view bytes) {
  unanswered_since_.reset();
  return phase_ == Phase::lingering ? bytes.size() : Http2Connection::on_data(bytes);
}

void Http2Client::on_written(bool finished) {
  if (finished && calls_ > 0) return close();
  if (finished || (calls_ == 0 && !is_kept())) wind_up();
  if (phase_ != Phase::flushing || (has_streams() && !finished)) return;
  // A window update that met a closed socket would draw a reset, which could destroy the last frames.
  phase_ = Phase::lingering;
  socket_.shutdown();
}

void Http2Client::on_timeout() {
  if (calls_ == 0) phase_ == Phase::open ? wind_up() : close();
}

void Http2Client::on_error(int error) {
  if (!connected_) failure_ = {.cause = base::connect_cause(error), .error = error};
  close();
}

void Http2Client::on_broken() {
  failure_ = {Cause::bad_response, true};
  close();
}

void Http2Client::on_dropped() {
  retired_ = true;
  if (calls_ == 0) wind_up();
}

// Ends a connection that has no calls. An upload that was answered early may still be on its way.
void Http2Client::wind_up() {
  if (!carried_upload_) return close();
  if (phase_ != Phase::open || is_torn_down()) return;
  phase_ = Phase::flushing;
  leave_keepalive();
  Http2Connection::loop().adopt(*this);
  // No request keeps the backend's counters alive any more.
  socket_.stop_counting();
  socket_.expire_after(kLinger);
  want_output();
}

void Http2Client::close() {
  if (is_torn_down()) return;
  leave_keepalive();
  tear_down();
  Http2Connection::loop().dispose(*this);
}

}  // namespace ringway::wire
