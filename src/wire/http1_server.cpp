#include "wire/http1_server.h"

#include <algorithm>

#include "http/parser.h"
#include "io/loop.h"
#include "wire/http1_body.h"
#include "wire/reply.h"
#include "wire/scratch.h"

namespace ringway::wire {
namespace {

using namespace std::chrono_literals;

// How long a closing connection reads on, so that input does not draw a reset that destroys the response.
constexpr base::Duration kLinger = 5s;
// A last request is mostly answered before its socket need ever be watched. After this it is, so that a reset is seen.
constexpr base::Duration kUnwatched = 100ms;
// After this long without a request, the owner is offered the connection.
constexpr base::Duration kSilence = 1s;
constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n";

}  // namespace

void Http1Server::open(io::Fd fd, base::Traffic* traffic) {
  socket_.open(std::move(fd), traffic);
  await_request();
}

void Http1Server::start(const Silence& so_far) {
  is_first_ = so_far.is_new;
  if (so_far.length == 0ms) return await_request();
  // A reload may have shortened the timeout. A deadline in the past could come before the read of what has arrived.
  socket_.expire_after(std::max<base::Duration>(owner_.settings().timeouts.idle - so_far.length, 0ms));
}

void Http1Server::drain() {
  draining_ = true;
  if (input_ == Input::head && scanned_ == 0 && !closed_) await_request();
}

std::optional<base::Clock::duration> Http1Server::idle_time() const {
  if (input_ != Input::head || socket_.has_output() || draining_) return std::nullopt;
  const config::ClientTimeouts& timeouts = owner_.settings().timeouts;
  const base::Duration limit = scanned_ != 0 ? timeouts.request_head : times_silence_ ? kSilence : timeouts.idle;
  const base::Clock::duration waited = limit - socket_.time_left();
  // What it holds is half a head, or a pipelined request that is about to be read.
  if ((is_first_ || socket_.holds_input()) && waited < kTimeToSpeak) return std::nullopt;
  return waited;
}

void Http1Server::abort() {
  if (output_ == Output::until_close) socket_.reset();
  on_error(0);
}

size_t Http1Server::on_data(std::string_view bytes) {
  std::string_view rest = bytes;
  while (!rest.empty() && !closed_) {
    size_t used = 0;
    if (input_ == Input::discard) {
      used = rest.size();
    } else if (input_ == Input::body) {
      used = read_body(rest);
    } else if (input_ == Input::head && !socket_.congested()) {
      used = read_head(rest);
    } else {
      // A pipelined request waits until the response before it is out.
      socket_.pause();
    }
    if (used == 0) break;
    rest.remove_prefix(used);
  }
  return bytes.size() - rest.size();
}

size_t Http1Server::read_head(std::string_view bytes) {
  const config::Listener& settings = owner_.settings();
  if (bytes.starts_with("\r\n") || bytes.starts_with('\n')) {
    // Blank lines must not keep a connection open for ever.
    socket_.fix_deadline();
    scanned_ = 0;
    return bytes[0] == '\r' ? 2 : 1;
  }
  if (is_first_ && bytes.starts_with(kHttp2Preface)) {
    closed_ = owner_.on_http2(socket_, bytes);
    if (closed_) return bytes.size();
  }
  http::Request& request = scratch_request();
  const http::Parsed parsed = http::worth_parsing(bytes, scanned_, settings.limits)
                                  ? http::parse_request(bytes, settings.limits, request)
                                  : http::Parsed{};
  if (parsed.refusal != 0) {
    is_head_ = bytes.starts_with("HEAD ");
    refuse(parsed.refusal);
    return bytes.size();
  }
  if (parsed.size == 0) {
    // Half a blank line is not yet a request.
    if (bytes == "\r") {
      socket_.fix_deadline();
      return 0;
    }
    if (scanned_ == 0) socket_.expire_after(settings.timeouts.request_head);
    scanned_ = static_cast<uint32_t>(bytes.size());
    return 0;
  }

  scanned_ = 0;
  is_first_ = false;
  body_ = parsed.body;
  input_ = request.body == http::Body::none ? Input::complete : Input::body;
  output_ = Output::awaited;
  version_ = request.version;
  is_head_ = request.is_head();
  persistent_ = parsed.persistent;
  said_goodbye_ = !persistent_ && input_ == Input::complete && parsed.size == bytes.size();
  awaits_continue_ = request.fields.has(http::Name::expect) && version_ != http::Version::http10;
  if (said_goodbye_) {
    socket_.pause();
    socket_.mark();
    socket_.expire_after(kUnwatched);
  } else {
    socket_.expire_when_idle(settings.timeouts.stall);
  }
  owner_.on_request(*this, request);
  // Last, since its block is seldom in the cache and the work above would wait for it.
  if (output_ == Output::awaited) head_.append(bytes.substr(0, parsed.size));
  return parsed.size;
}

http::Request& Http1Server::request() {
  // It was within the limits when it came, and a reload may have lowered them since.
  http::parse_request(head_.view(), {UINT32_MAX, UINT32_MAX}, scratch_request());
  return scratch_request();
}

size_t Http1Server::read_body(std::string_view bytes) {
  awaits_continue_ = false;
  http::Fields& trailers = scratch_trailers();
  const http::BodyReader::Step step = body_.next(bytes, trailers);
  if (step.failed) {
    fail_request(400);
    return bytes.size();
  }
  if (body_.done()) input_ = Input::complete;
  if (!step.data.empty()) events_->on_request_body(step.data);
  if (body_.done()) end_request(trailers);
  return step.used;
}

io::Shortcut Http1Server::shortcut() {
  if (input_ != Input::body) return {};
  return {events_->request_body_sink(), body_.data_ahead()};
}

void Http1Server::on_shortcut_taken(size_t bytes) {
  events_->on_request_body_passed(bytes);
  body_.skip(bytes);
  if (body_.done()) end_request({});
}

void Http1Server::end_request(const http::Fields& trailers) {
  if (events_ == nullptr) return;
  input_ = Input::complete;
  events_->on_request_end(trailers);
}

void Http1Server::fail_request(int status) {
  input_ = Input::broken;
  events_->on_client_failure(status);
}

void Http1Server::refuse(int status) {
  input_ = Input::broken;
  owner_.on_refused(*this, status);
  finish();
}

void Http1Server::resume() {
  if (!said_goodbye_) socket_.resume();
}

bool Http1Server::send_response(const http::Response& response) {
  awaits_continue_ = false;
  const bool old_client = version_ == http::Version::http10;
  if (response.is_interim()) {
    if (!old_client) http::write_response(response, false, {}, socket_.output());
    return socket_.flush_later();
  }

  head_.clear();
  if (response.body == http::Body::none) {
    output_ = Output::complete;
  } else if (is_head_) {
    output_ = Output::omitted;
  } else if (response.body == http::Body::sized) {
    output_ = Output::raw;
  } else {
    output_ = old_client ? Output::until_close : Output::chunked;
  }
  // After a refusal, nobody knows whether the client will send the rest of its body.
  const bool cut_short = input_ == Input::broken || (input_ == Input::body && response.status >= 300);
  if (draining_ || cut_short || output_ == Output::until_close) persistent_ = false;
  const std::string_view connection = !persistent_ ? "close" : old_client ? "keep-alive" : "";
  http::write_response(response, output_ == Output::chunked, connection, socket_.output());
  return socket_.flush_later();
}

bool Http1Server::send_body(std::string_view bytes) {
  return output_ == Output::omitted || write_body(socket_, output_ == Output::chunked, bytes);
}

void Http1Server::send_end(const http::Fields& trailers) {
  if (output_ == Output::chunked) write_last_chunk(socket_, trailers);
  output_ = Output::complete;
}

io::Socket* Http1Server::body_socket() {
  return output_ == Output::raw || output_ == Output::until_close ? &socket_ : nullptr;
}

void Http1Server::finish() {
  events_ = nullptr;
  head_.clear();
  // With no length and no chunks, only a reset tells the client that the body is cut short.
  if (output_ == Output::until_close) socket_.reset();
  if (!socket_.is_open() || (said_goodbye_ && socket_.send_last())) return close();
  if (!persistent_ || input_ != Input::complete || output_ != Output::complete || socket_.at_eof()) {
    return close_in_stages();
  }
  input_ = Input::head;
  output_ = Output::none;
  is_head_ = false;
  await_request();
}

void Http1Server::await_request() {
  // The short wait is for a request, and must not fall on a response that turns out not to fit.
  if (draining_) socket_.send_now();
  const base::Duration limit = draining_ ? last_call(is_first_) : owner_.settings().timeouts.idle;
  times_silence_ = !draining_ && limit > kSilence && !socket_.congested();
  if (socket_.congested()) return;
  socket_.expire_when_idle(times_silence_ ? kSilence : limit);
  socket_.resume();
}

void Http1Server::on_silence() {
  times_silence_ = false;
  const config::ClientTimeouts& timeouts = owner_.settings().timeouts;
  if (socket_.has_output()) return socket_.expire_when_idle(timeouts.stall);
  closed_ = !socket_.holds_input() && owner_.on_silence(socket_, {kSilence, is_first_});
  if (!closed_) socket_.expire_after(timeouts.idle - kSilence);
}

void Http1Server::close_in_stages() {
  input_ = Input::discard;
  said_goodbye_ = false;
  output_ = Output::none;
  socket_.expire_when_idle(owner_.settings().timeouts.stall);
  socket_.resume();
  socket_.shutdown();
}

void Http1Server::on_drained() {
  if (events_ != nullptr) return events_->on_client_drained();
  if (input_ == Input::head) {
    if (scanned_ == 0) await_request();
  } else if (input_ == Input::discard) {
    socket_.at_eof() ? close() : socket_.expire_after(kLinger);
  }
}

void Http1Server::on_eof() {
  if (input_ == Input::body) return fail_request(400);
  // A client that only stopped sending still gets its response.
  if (input_ == Input::complete) return;
  socket_.has_output() ? close_in_stages() : close();
}

void Http1Server::on_timeout() {
  if (times_silence_ && input_ == Input::head && scanned_ == 0) return on_silence();
  const bool was_unwatched = said_goodbye_;
  said_goodbye_ = false;
  if (was_unwatched) socket_.resume();
  if (socket_.congested() && !was_unwatched) {
    socket_.reset();
    return on_error(0);
  }
  // When it is the backend's turn, its own deadlines apply.
  if (input_ == Input::complete || (input_ == Input::body && awaits_continue_)) {
    return socket_.expire_when_idle(owner_.settings().timeouts.stall);
  }
  if (input_ == Input::body) return fail_request(408);
  if (input_ == Input::head && scanned_ != 0) return refuse(408);
  close();
}

void Http1Server::on_error(int /*error*/) {
  socket_.close();
  events_ != nullptr ? fail_request(0) : close();
}

void Http1Server::close() {
  if (closed_) return;
  closed_ = true;
  socket_.close();
  owner_.on_closed();
}

}  // namespace ringway::wire
