#include "wire/http1_client.h"

#include "base/prefetch.h"
#include "http/grammar.h"
#include "http/parser.h"
#include "wire/http1_body.h"
#include "wire/scratch.h"

namespace ringway::wire {
namespace {

bool was_offered(std::string_view chosen, std::string_view offered) {
  bool found = false;
  http::for_each_element(offered, [&](std::string_view offer) { found |= base::equals_ignore_case(offer, chosen); });
  return found;
}

}  // namespace

using base::Cause;

Http1Client::Http1Client(io::Loop& loop, std::shared_ptr<const io::Target> target, base::Duration connect_timeout,
                         base::Traffic* traffic, io::Prelude prelude)
    : socket_(loop, *this) {
  socket_.connect(std::move(target), connect_timeout, traffic, std::move(prelude));
}

BackendStream& Http1Client::send_request(const http::Request& request, BackendEvents& events,
                                         const config::BackendTimeouts& timeouts, const http::Limits& limits,
                                         Keepalive* /*keepalive*/) {
  events_ = &events;
  head_timeout_ = timeouts.response_head;
  body_timeout_ = timeouts.response_body;
  limits_ = limits;
  input_ = Input::head;
  reused_ = connected_;
  answered_ = false;
  is_head_ = request.is_head();
  offered_.append(request.upgrade);
  chunked_ = request.body == http::Body::streamed;
  request_complete_ = request.body == http::Body::none;
  awaits_continue_ = !request_complete_ && request.fields.has(http::Name::expect);

  socket_.mark();
  socket_.expire_when_idle(head_timeout_);
  http::write_request(request, socket_.output());
  socket_.flush_later();
  return *this;
}

bool Http1Client::send_body(std::string_view bytes) {
  if (!bytes.empty()) awaits_continue_ = false;
  return write_body(socket_, chunked_, bytes);
}

void Http1Client::send_end(const http::Fields& trailers) {
  if (chunked_) write_last_chunk(socket_, trailers);
  request_complete_ = true;
}

bool Http1Client::flush() {
  socket_.send_now();
  return !socket_.has_output();
}

void Http1Client::on_connected() {
  connected_ = true;
  events_->on_backend_connected();
}

void Http1Client::on_drained() {
  if (events_ != nullptr) events_->on_backend_drained();
}

size_t Http1Client::on_data(std::string_view bytes) {
  // Bytes that come before the request went out, or after the response, answer nothing.
  if (events_ == nullptr || input_ == Input::complete || !request_sent()) {
    on_lost();
    return bytes.size();
  }
  answered_ = true;
  base::prefetch(events_, sizeof *events_);
  std::string_view rest = bytes;
  while (!rest.empty() && events_ != nullptr && input_ != Input::complete) {
    const size_t used = input_ == Input::head ? read_head(rest) : read_body(rest);
    if (used == 0) return bytes.size() - rest.size();
    rest.remove_prefix(used);
  }
  return bytes.size();
}

size_t Http1Client::read_head(std::string_view bytes) {
  http::Response& response = scratch_response();
  const http::Parsed parsed = http::worth_parsing(bytes, scanned_, limits_)
                                  ? http::parse_response(bytes, limits_, is_head_, response)
                                  : http::Parsed{};
  if (parsed.size == 0 && parsed.refusal == 0) {
    socket_.fix_deadline();
    scanned_ = static_cast<uint32_t>(bytes.size());
    return 0;
  }
  const bool switching = response.status == 101;
  if (parsed.refusal != 0 || (switching && !was_offered(response.upgrade, offered_.view()))) {
    fail(Cause::bad_response);
    return bytes.size();
  }

  scanned_ = 0;
  awaits_continue_ = false;
  body_ = parsed.body;
  if (!response.is_interim()) {
    input_ = body_.done() ? Input::complete : Input::body;
    persistent_ = parsed.persistent && !switching && (!body_.done() || parsed.size == bytes.size());
  }
  if (switching) socket_.keep_input(bytes.substr(parsed.size));
  socket_.expire_when_idle(input_ == Input::body ? body_timeout_ : head_timeout_);
  events_->on_response(response);
  return parsed.size;
}

size_t Http1Client::read_body(std::string_view bytes) {
  http::Fields& trailers = scratch_trailers();
  const http::BodyReader::Step step = body_.next(bytes, trailers);
  if (step.failed) {
    fail(Cause::bad_response);
    return bytes.size();
  }
  if (body_.done()) {
    input_ = Input::complete;
    if (step.used < bytes.size()) persistent_ = false;
  }
  if (!step.data.empty()) events_->on_response_body(step.data);
  if (body_.done() && events_ != nullptr) events_->on_response_end(trailers);
  return step.used;
}

io::Shortcut Http1Client::shortcut() {
  if (events_ == nullptr || input_ != Input::body) return {};
  return {events_->response_body_sink(), body_.data_ahead()};
}

void Http1Client::on_shortcut_taken(size_t bytes) {
  events_->on_response_body_passed(bytes);
  body_.skip(bytes);
  if (!body_.done()) return;
  input_ = Input::complete;
  events_->on_response_end({});
}

void Http1Client::on_eof() {
  // Anyone on the path can forge a FIN, but not TLS's close_notify.
  const bool deliberate = socket_.tls() == nullptr || socket_.tls()->peer_closed();
  if (events_ != nullptr && input_ == Input::body && body_.ends_at_close() && deliberate) {
    input_ = Input::complete;
    events_->on_response_end({});
    if (events_ == nullptr) return;
  }
  on_lost();
}

void Http1Client::on_error(int error) {
  connected_ ? on_lost() : events_->on_backend_failure({.cause = base::connect_cause(error), .error = error});
}

void Http1Client::on_lost() {
  if (events_ == nullptr) return close();
  fail(reused_ && !answered_ ? Cause::stale_keepalive : Cause::closed);
}

void Http1Client::on_timeout() {
  if (events_ == nullptr) return close();
  // While the client is the slow one, its own deadline applies.
  if (!request_complete_ && !awaits_continue_ && !socket_.congested() && scanned_ == 0) {
    return socket_.expire_when_idle(input_ == Input::body ? body_timeout_ : head_timeout_);
  }
  fail(input_ == Input::head ? Cause::response_timeout : Cause::body_timeout);
}

void Http1Client::fail(Cause cause) {
  // A FIN acknowledges all that came before it. A reset need not.
  const bool crossed = socket_.at_eof() && socket_.unreceived_since_mark();
  socket_.close();
  events_->on_backend_failure({cause, request_sent(), crossed});
}

void Http1Client::finish(Keepalive* keepalive) {
  events_ = nullptr;
  offered_.clear();
  const bool whole = input_ == Input::complete && request_complete_ && !socket_.has_output();
  const bool open = socket_.is_open() && !socket_.at_eof();
  if (keepalive == nullptr || !persistent_ || !whole || !open || socket_.left_input()) return close();
  socket_.resume();
  idle_since_ = socket_.loop().now();
  join(*keepalive);
  if (is_kept()) socket_.expire_after(idle_limit());
}

void Http1Client::close() {
  leave_keepalive();
  socket_.close();
  socket_.loop().dispose(*this);
}

}  // namespace ringway::wire
