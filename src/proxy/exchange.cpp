#include "proxy/exchange.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/prefetch.h"
#include "http/grpc.h"
#include "proxy/tunnel.h"
#include "route/edits.h"
#include "route/preference.h"
#include "route/router.h"
#include "wire/reply.h"

namespace ringway::proxy {
namespace {

// A request that cannot be repeated must not meet a connection that the backend is just closing for idleness.
constexpr std::chrono::seconds kSurelyOpen{1};

}  // namespace

void Exchange::start(http::Request& request) {
  client_.attach(*this);
  is_grpc_ = client_.is_grpc();
  if (const auto timeout = is_grpc_ ? http::grpc_timeout(request) : std::nullopt)
    grpc_deadline_ = context().loop.now() + *timeout;
  idempotent_ = request.is_idempotent();
  request_complete_ = request.body == http::Body::none;
  private_connection_ = authenticates_connection(request.fields);

  routes_ = session_.listener().routes();

  const route::Forwarder::Result prepared = prepare(request);
  access_ = context().access_log.begin(*routes_->listener.config, prepared.client, &request);
  if (prepared.answer != 0) return fail(prepared.answer);
  LocalPool* pool = routes_->fallback.get();
  if (const int refusal = choose_route(request, pool)) {
    const std::optional<uint16_t> port = routes_->listener.config->redirect_to_https;
    return refusal == 404 && port ? redirect(request, *port) : fail(refusal);
  }
  arriving_ = &request;
  begin(*pool, {prepared.client, &request, session_.peer().server_name()});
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
  if (pool().settings().preference_header) name_preference(request);
  if (!listener.request_headers.empty()) route::edit(listener.request_headers, request);
  if (route_ != nullptr) route::edit(route_->request_headers, request);
  if (request.authority.empty()) request.authority = backend().authority();
  sent_at_ = context().loop.now();
  generation_ = backend().generation();
  config::BackendTimeouts timeouts = pool().settings().timeouts;
  if (is_grpc_) {
    // A call may be as slow as its own deadline allows, and a stream as quiet as a tunnel.
    timeouts.response_head = std::max(timeouts.response_head,
                                      http::grpc_timeout(request).value_or(base::Duration()) + std::chrono::seconds(1));
    timeouts.response_body = std::max(timeouts.response_body, listener.timeouts.tunnel);
  }
  wire::BackendConnection& chosen = connection();
  server_ = &chosen.send_request(request, *this, timeouts, listener.limits, keepalive());
}

void Exchange::name_preference(http::Request& request) {
  const std::optional<uint64_t> key = is_keyed() ? std::optional(hash) : std::nullopt;
  route::set_preference(pool().routing(), key, request.fields, context().key_storage);
}

wire::BackendConnection& Exchange::connection() {
  const bool names_client = pool().settings().proxy_protocol.has_value();
  private_connection_ |= names_client;
  const base::Time since = idempotent_ ? base::Time::min() : sent_at_ - kSurelyOpen;
  wire::Keepalive* own = session_.private_keepalive(backend());
  // A login is worth the risk that the connection has gone stale.
  if (wire::BackendConnection* kept = own != nullptr ? take(*own, names_client ? since : base::Time::min()) : nullptr) {
    private_connection_ = true;
    return *kept;
  }
  // A shared HTTP/2 connection could not become this client's alone.
  const bool may_share =
      !private_connection_ || (!names_client && pool().settings().protocol == config::BackendProtocol::http1);
  if (wire::BackendConnection* shared = may_share ? take(backend().keepalive(), since) : nullptr) return *shared;
  return wire::connect_http(context().loop, dial(session_.peer(), [this] { return client_.ends(); }));
}

wire::BackendConnection* Exchange::take(wire::Keepalive& keepalive, base::Time since) const {
  if (!needs_new_connection()) return keepalive.take(since);
  // Streams that failed together share their new connection. One that is turned away there too opens its own, which
  // bounds its retries.
  return stale_connections_ < 2 ? keepalive.take_connecting() : nullptr;
}

// Null if the connection must not be used again.
wire::Keepalive* Exchange::keepalive() {
  if (generation_ != backend().generation()) return nullptr;
  // Only a login needs its connection kept when reuse is off.
  if (pool().settings().proxy_protocol && pool().settings().keepalive.max == 0) return nullptr;
  return private_connection_ ? &session_.keep_private(backend(), pool().settings().keepalive.idle)
                             : &backend().keepalive();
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
  const auto& header = pool().settings().preference_header;
  if (!header) return end_request(trailers);
  http::Fields harmless = trailers;
  route::remove_preference(*header, harmless);
  end_request(harmless);
}

void Exchange::end_request(const http::Fields& trailers) {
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
  base::prefetch(&session_, sizeof session_);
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
    io::spawn<Tunnel>(session_.listener(), session_.peer()).adopt(*this, client_, *server_);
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
  const route::Traffic traffic{prepare(request).client, &request, session_.peer().server_name()};
  const auto event =
      context().pinner.add_pins({pool().routing(), traffic, backend().name(), std::time(nullptr)}, response);
  if (!event) return;
  pool().counters().pins[static_cast<size_t>(*event)].add();
  note_pin();
}

void Exchange::set_status(int status) {
  status_ = status;
  if (access_) access_->status = status;
  route::count_status(session_.listener().counters().responses, status);
}

void Exchange::count_response(int status) {
  set_status(status);
  if (access_) access_->answered = context().loop.now();
  note_served();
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
  if (failure.cause == base::Cause::stale_keepalive) ++stale_connections_;
  const Repeat repeat = !replay_.possible() ? Repeat::never : idempotent_ ? Repeat::always : Repeat::if_unsent;
  retry(failure, repeat);
}

void Exchange::release_connection() {
  if (server_ != nullptr) std::exchange(server_, nullptr)->finish(keepalive());
}

void Exchange::redirect(const http::Request& request, uint16_t port) {
  if (request.authority.empty() || !request.target.starts_with('/')) return fail(400);
  answer(308,
         fmt::format("https://{}{}{}", request.host(), port == 443 ? "" : fmt::format(":{}", port), request.target));
  finish();
}

void Exchange::answer(int status, std::string_view location) {
  set_status(status);
  wire::reply(client_, status, [&](http::Fields& fields) {
    if (!location.empty()) fields.add("Location", location);
    edit_response(fields);
  });
}

void Exchange::fail(int status) {
  // A backend may end an expired call with a bare reset, which is no sign that it is unavailable.
  if (context().loop.now() >= grpc_deadline_) status = 504;
  if (status_ == 0) {
    answer(status);
  } else if (is_grpc_ && !response_complete_) {
    wire::end_grpc(client_, status);
  }
  finish();
}

void Exchange::finish() {
  release_connection();
  leave_backend();
  log_access(context().access_log);
  client_.finish();
  context().loop.dispose(*this);
}

}  // namespace ringway::proxy
