#include "proxy/http_session.h"

#include "http/grammar.h"
#include "proxy/exchange.h"
#include "proxy/parked.h"
#include "wire/reply.h"

namespace ringway::proxy {

HttpSession::HttpSession(LocalListener& listener, route::Peer peer)
    : Session(listener), peer_(std::move(peer)), http1_(listener.context().loop, *this) {}

void HttpSession::start(const wire::Silence& so_far) {
  http1_.start(so_far);
  // Its handshake may have outlasted the listener.
  if (listener().is_retired()) drain();
}

std::optional<Idle> HttpSession::idle() const {
  const auto time = http2_ ? http2_->idle_time() : http1_.idle_time();
  return time ? std::optional(Idle{*time, peer_.ip, http1_.socket().holds_input()}) : std::nullopt;
}

bool HttpSession::on_http2(io::Socket& socket, std::string_view unread) {
  socket.keep_input(unread);
  http2_ = std::make_unique<wire::Http2Server>(socket, static_cast<wire::ServerEvents&>(*this));
  if (listener().is_retired()) drain();
  return true;
}

bool HttpSession::on_silence(io::Socket& socket, const wire::Silence& silence) {
  // Parked has room for an address only. Every TLS connection has details.
  if (peer_.details || !private_.empty()) return false;
  io::spawn<Parked>(listener(), socket.release(), peer_.ip, silence);
  end();
  return true;
}

void HttpSession::on_request(wire::ClientStream& stream, http::Request& request) {
  io::spawn<Exchange>(*this, stream).start(request);
}

void HttpSession::on_refused(wire::ClientStream& stream, int status) {
  wire::reply(stream, status);
  route::count_status(listener().counters().responses, status);
  AccessLog& log = listener().context().access_log;
  if (const std::unique_ptr<Access> access = log.begin(settings(), peer_.ip, nullptr)) {
    access->status = status;
    access->error = status == 408 ? "client_timeout" : "bad_request";
    log.end(*access, {});
  }
}

wire::Keepalive& HttpSession::keep_private(LocalBackend& backend, base::Duration idle) {
  if (wire::Keepalive* known = private_keepalive(backend)) return *known;
  private_.remove_if([&](const Private& kept) { return kept.keepalive.empty() || kept.backend == &backend; });
  Private& added = private_.emplace_front();
  added.backend = &backend;
  added.generation = backend.generation();
  added.keepalive.configure({.idle = idle, .max = wire::Http2Connection::kMostStreams});
  return added.keepalive;
}

wire::Keepalive* HttpSession::private_keepalive(const LocalBackend& backend) {
  for (Private& kept : private_) {
    if (kept.backend == &backend && kept.generation == backend.generation()) return &kept.keepalive;
  }
  return nullptr;
}

bool authenticates_connection(const http::Fields& fields) {
  constexpr http::NameSet kNames = http::set_of(http::Name::authorization, http::Name::www_authenticate);
  if (!fields.has_any(kNames)) return false;
  bool found = false;
  for (const http::Field& field : fields) {
    if ((http::set_of(field.id) & kNames) == 0) continue;
    http::for_each_element(field.value, [&](std::string_view scheme) {
      found |= base::starts_with_ignore_case(scheme, "NTLM") || base::starts_with_ignore_case(scheme, "Negotiate");
    });
  }
  return found;
}

}  // namespace ringway::proxy
