#include "proxy/exchange.h"

#include <algorithm>

#include "proxy/tunnel.h"
#include "wire/reply.h"

namespace ringway::proxy {
namespace {

// A request that cannot be repeated must not meet a connection that the backend is just closing for idleness.
constexpr std::chrono::seconds kSurelyOpen{1};

}  // namespace

void Exchange::start(http::Request& request) {
  client_.attach(*this);
  idempotent_ = request.is_idempotent();
  request_complete_ = request.body == http::Body::none;
  private_connection_ = authenticates_connection(request.fields);

  const route::Forwarder::Result prepared = prepare(request);
  if (prepared.answer != 0) return fail(prepared.answer);
  if (const auto cause = begin(session_.listener().pool(), {prepared.client, &request})) {
    return fail(base::consequence(*cause).status);
  }
  send(request);
}

route::Forwarder::Result Exchange::prepare(http::Request& request) {
  return context().forwarder.prepare(request, session_.listener().settings(), session_.peer());
}

void Exchange::send(http::Request& request) {
  if (request.authority.empty()) request.authority = backend().authority();
  sent_at_ = context().loop.now();
  generation_ = backend().generation();
  server_ =
      &connection().send_request(request, *this, pool().settings().timeouts, session_.listener().settings().limits);
}

void Exchange::send_again() {
  http::Request& request = client_.request();
  prepare(request);
  send(request);
  if (request.body != http::Body::none) replay_.send(*server_, request_complete_) ? client_.resume() : client_.pause();
}

wire::Http1Client& Exchange::connection() {
  if (!needs_new_connection()) {
    const base::Time since = idempotent_ ? base::Time::min() : sent_at_ - kSurelyOpen;
    wire::Keepalive* own = session_.private_keepalive(backend());
    if (wire::Http1Client* kept = own != nullptr ? own->take(since) : nullptr) {
      private_connection_ = true;
      return *kept;
    }
    if (wire::Http1Client* shared = backend().keepalive().take(since)) return *shared;
  }
  return io::spawn<wire::Http1Client>(context().loop, backend().target(), pool().settings().timeouts.connect,
                                      &backend().counters().traffic);
}

void Exchange::on_request_body(std::string_view bytes) {
  // Until something is sent, backpressure bounds the copy.
  if (server_->request_sent() && (!idempotent_ || replay_.size() + bytes.size() > Replay::kMostBytes)) {
    replay_.give_up();
  }
  replay_.add(bytes);
  if (!server_->send_body(bytes)) client_.pause();
}

io::Socket* Exchange::request_body_sink() { return replay_.possible() ? nullptr : server_->body_socket(); }

void Exchange::on_request_end(const http::Fields& trailers) {
  request_complete_ = true;
  replay_.add(trailers);
  server_->send_end(trailers);
  if (response_complete_) finish();
}

void Exchange::on_client_failure(int status) { status != 0 ? fail(status) : finish(); }

void Exchange::on_response(http::Response& response) {
  replay_.give_up();
  if (!response.is_interim()) {
    count_response(response.status);
    wire::ensure_date(response);
    private_connection_ |= authenticates_connection(response.fields);
  }
  if (!client_.send_response(response)) server_->pause();

  if (response.status == 101) {
    io::spawn<Tunnel>(session_.listener()).adopt(*this, client_, *server_);
    finish();
  } else if (!response.is_interim() && response.body == http::Body::none) {
    end_response();
  }
}

void Exchange::count_response(int status) {
  status_ = status;
  note_served();
  route::count_status(session_.listener().counters().responses, status);
  route::BackendCounters& counters = backend().counters();
  route::count_status(counters.responses, status);

  const auto elapsed = std::chrono::duration_cast<std::chrono::microseconds>(context().loop.now() - sent_at_);
  const auto microseconds = static_cast<uint64_t>(elapsed.count());
  const auto& bounds = route::kResponseMicroseconds;
  const auto* bound = std::ranges::find_if(bounds, [&](uint64_t most) { return microseconds <= most; });
  counters.response_buckets[bound - bounds.begin()].add();
  counters.response_microseconds.add(microseconds);
}

void Exchange::on_response_body(std::string_view bytes) {
  if (!client_.send_body(bytes)) server_->pause();
}

void Exchange::on_response_end(const http::Fields& trailers) {
  client_.send_end(trailers);
  end_response();
}

void Exchange::end_response() {
  response_complete_ = true;
  // A backend that accepts a request before it has all arrived may still be reading it.
  if (request_complete_ || status_ >= 300) finish();
}

void Exchange::on_backend_failure(base::Failure failure) {
  if (response_complete_) return finish();
  release_connection();
  const Repeat repeat = !replay_.possible() ? Repeat::never : idempotent_ ? Repeat::always : Repeat::if_unsent;
  retry(failure, repeat) ? send_again() : fail(base::consequence(failure.cause).status);
}

void Exchange::release_connection() {
  if (server_ == nullptr) return;
  wire::Keepalive* keepalive = nullptr;
  if (generation_ == backend().generation()) {
    keepalive = private_connection_ ? &session_.keep_private(backend(), pool().settings().keepalive.idle)
                                    : &backend().keepalive();
  }
  std::exchange(server_, nullptr)->finish(keepalive);
}

void Exchange::fail(int status) {
  if (status_ == 0) {
    route::count_status(session_.listener().counters().responses, status);
    wire::reply(client_, status);
  }
  finish();
}

void Exchange::finish() {
  release_connection();
  leave_backend();
  client_.finish();
  context().loop.dispose(*this);
}

}  // namespace ringway::proxy
