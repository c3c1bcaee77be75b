#include "proxy/exchange.h"

#include <algorithm>
#include <ctime>

#include "proxy/tunnel.h"
#include "route/edits.h"
#include "route/router.h"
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

  routes_ = session_.listener().routes();

  const route::Forwarder::Result prepared = prepare(request);
  access_ = context().access_log.begin(*routes_->listener.config, prepared.client, &request);
  if (prepared.answer != 0) return fail(prepared.answer);
  LocalPool* pool = routes_->fallback.get();
  if (const int refusal = choose_route(request, pool)) return fail(refusal);
  arriving_ = &request;
  begin(*pool, {prepared.client, &request});
  arriving_ = nullptr;
}

// Returns the status with which to refuse the request, or 0.
int Exchange::choose_route(const http::Request& request, LocalPool*& pool) {
  const route::Listener& listener = routes_->listener;
  const uint32_t index = listener.router ? listener.router->match(request) : route::Router::kNone;
  if (index == route::Router::kAmbiguous) return 400;
  if (index != route::Router::kNone) {
    route_ = &listener.config->routes[index];
    pool = routes_->pools[index].get();
  }
  return pool != nullptr ? 0 : 404;
}

route::Forwarder::Result Exchange::prepare(http::Request& request) {
  return context().forwarder.prepare(request, *routes_->listener.config, session_.peer());
}

void Exchange::attempt() {
  if (arriving_ != nullptr) return send(*arriving_);
  http::Request& request = client_.request();
  prepare(request);
  send(request);
  if (request.body != http::Body::none) replay_.send(*server_, request_complete_) ? client_.resume() : client_.pause();
}

void Exchange::send(http::Request& request) {
  const config::Listener& listener = *routes_->listener.config;
  if (access_ && access_->has_own_id) {
    request.fields.remove(http::set_of(http::Name::x_request_id));
    request.fields.add(http::Name::x_request_id, "X-Request-Id", access_->id());
  }
  if (!listener.request_headers.empty()) route::edit(listener.request_headers, request);
  if (route_ != nullptr) route::edit(route_->request_headers, request);
  if (request.authority.empty()) request.authority = backend().authority();
  sent_at_ = context().loop.now();
  generation_ = backend().generation();
  server_ = &connection().send_request(request, *this, pool().settings().timeouts, listener.limits);
}

wire::Http1Client& Exchange::connection() {
  if (!needs_new_connection()) {
    wire::Keepalive* own = session_.private_keepalive(backend());
    if (wire::Http1Client* kept = own != nullptr ? own->take(base::Time::min()) : nullptr) {
      private_connection_ = true;
      return *kept;
    }
    const base::Time since = idempotent_ ? base::Time::min() : sent_at_ - kSurelyOpen;
    if (wire::Http1Client* shared = backend().keepalive().take(since)) return *shared;
  }
  return io::spawn<wire::Http1Client>(context().loop, backend().target(), pool().settings().timeouts.connect,
                                      &backend().counters().traffic);
}

void Exchange::on_request_body(std::string_view bytes) {
  // Until something is sent, backpressure bounds the copy.
  if (server_ != nullptr && server_->request_sent() &&
      (!idempotent_ || replay_.size() + bytes.size() > Replay::kMostBytes)) {
    replay_.give_up();
  }
  note_bytes(bytes.size(), 0);
  replay_.add(bytes);
  if (server_ == nullptr || !server_->send_body(bytes)) client_.pause();
}

io::Socket* Exchange::request_body_sink() { return replay_.possible() ? nullptr : server_->body_socket(); }

void Exchange::on_request_end(const http::Fields& trailers) {
  request_complete_ = true;
  replay_.add(trailers);
  if (server_ != nullptr) server_->send_end(trailers);
  finish_if_done();
}

void Exchange::on_client_drained() {
  if (server_ != nullptr) server_->resume();
}

void Exchange::on_client_failure(int status) {
  note_error(status == 408 ? "client_timeout" : status != 0 ? "bad_request" : "client_closed");
  status != 0 ? fail(status) : finish();
}

void Exchange::on_response(http::Response& response) {
  replay_.give_up();
  if (!response.is_interim()) {
    count_response(response.status);
    private_connection_ |= authenticates_connection(response.fields);
    edit_response(response.fields);
    if (pool().routing().pins && (pin_is_due() || route::sets_key_cookie(pool().settings(), response)))
      add_pins(response);
    wire::ensure_date(response);
  }
  if (!client_.send_response(response)) server_->pause();

  if (response.status == 101) {
    if (access_) access_->status = status_;
    io::spawn<Tunnel>(session_.listener()).adopt(*this, client_, *server_);
    finish();
  } else if (!response.is_interim() && response.body == http::Body::none) {
    end_response();
  }
}

void Exchange::edit_response(http::Fields& fields) const {
  const config::HeaderEdits& of_listener = routes_->listener.config->response_headers;
  if (!of_listener.empty()) route::edit(of_listener, fields);
  if (route_ != nullptr) route::edit(route_->response_headers, fields);
}

void Exchange::add_pins(http::Response& response) {
  http::Request& request = client_.request();
  const route::Traffic traffic{prepare(request).client, &request};
  const auto event =
      context().pinner.add_pins({pool().routing(), traffic, backend().name(), std::time(nullptr)}, response);
  if (!event) return;
  pool().counters().pins[static_cast<size_t>(*event)].add();
  note_pin();
}

void Exchange::count_response(int status) {
  status_ = status;
  if (access_) access_->answered = context().loop.now();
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
  note_bytes(0, bytes.size());
  if (!client_.send_body(bytes)) server_->pause();
}

void Exchange::on_response_end(const http::Fields& trailers) {
  client_.send_end(trailers);
  end_response();
}

void Exchange::end_response() {
  response_complete_ = true;
  status_ >= 300 ? finish() : finish_if_done();
}

// A backend that accepts a request before it has all arrived may still be reading it.
void Exchange::finish_if_done() {
  if (response_complete_ && request_complete_ && server_->flush()) finish();
}

void Exchange::on_backend_drained() {
  client_.resume();
  finish_if_done();
}

void Exchange::on_backend_failure(base::Failure failure) {
  if (response_complete_) return finish();
  release_connection();
  const Repeat repeat = !replay_.possible() ? Repeat::never : idempotent_ ? Repeat::always : Repeat::if_unsent;
  retry(failure, repeat);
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
    status_ = status;
    route::count_status(session_.listener().counters().responses, status);
    wire::reply(client_, status, [this](http::Fields& fields) { edit_response(fields); });
  }
  finish();
}

void Exchange::finish() {
  release_connection();
  leave_backend();
  if (access_) access_->status = status_;
  log_access(context().access_log);
  client_.finish();
  context().loop.dispose(*this);
}

}  // namespace ringway::proxy
