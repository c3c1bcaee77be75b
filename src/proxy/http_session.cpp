#include "proxy/http_session.h"

#include "http/grammar.h"
#include "proxy/exchange.h"
#include "wire/reply.h"

namespace ringway::proxy {

HttpSession::HttpSession(LocalListener& listener, const std::optional<base::Ip>& peer)
    : Session(listener), peer_(peer), connection_(listener.context().loop, *this) {}

void HttpSession::on_request(wire::ClientStream& stream, http::Request& request) {
  io::spawn<Exchange>(*this, stream).start(request);
}

void HttpSession::on_refused(wire::ClientStream& stream, int status) {
  wire::reply(stream, status);
  route::count_status(listener().counters().responses, status);
  AccessLog& log = listener().context().access_log;
  if (const std::unique_ptr<Access> access = log.begin(settings(), peer_, nullptr)) {
    access->status = status;
    access->error = status == 408 ? "client_timeout" : "bad_request";
    log.end(*access, {});
  }
}

wire::Keepalive& HttpSession::keep_private(LocalBackend& backend, base::Duration idle) {
  if (private_keepalive(backend) == nullptr) {
    private_ = std::make_unique<Private>();
    private_->backend = &backend;
    private_->generation = backend.generation();
  }
  private_->keepalive.configure({.idle = idle, .max = 1});
  return private_->keepalive;
}

wire::Keepalive* HttpSession::private_keepalive(const LocalBackend& backend) const {
  const bool matches = private_ && private_->backend == &backend && private_->generation == backend.generation();
  return matches ? &private_->keepalive : nullptr;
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
