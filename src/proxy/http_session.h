// A client's HTTP connection, which starts an exchange for each request.
#pragma once

#include <forward_list>
#include <memory>
#include <optional>

#include "base/slabs.h"
#include "proxy/local_listener.h"
#include "wire/http1_server.h"
#include "wire/http2_server.h"

namespace ringway::proxy {

class HttpSession final : public Session, public base::OnSlabs<HttpSession>, private wire::ServerEvents {
 public:
  HttpSession(LocalListener& listener, route::Peer peer);

  // Open its socket, and then start.
  io::Socket& socket() { return http1_.socket(); }
  void start(const wire::Silence& so_far = {});
  void drain() override { http2_ ? http2_->drain() : http1_.drain(); }
  void abort() override { http2_ ? http2_->abort() : http1_.abort(); }
  std::optional<Idle> idle() const override;

  const route::Peer& peer() const { return peer_; }

  // A connection that began with a PROXY header, or that NTLM or Negotiate logged in, is kept here for this client
  // alone.
  wire::Keepalive& keep_private(LocalBackend& backend, base::Duration idle);
  // Null if none is kept for this backend.
  wire::Keepalive* private_keepalive(const LocalBackend& backend);

 private:
  struct Private {
    Ref<LocalBackend> backend;
    uint32_t generation;
    wire::Keepalive keepalive;
  };

  const config::Listener& settings() const override { return listener().settings(); }
  void on_request(wire::ClientStream& stream, http::Request& request) override;
  void on_refused(wire::ClientStream& stream, int status) override;
  bool on_http2(io::Socket& socket, std::string_view unread) override;
  bool on_silence(io::Socket& socket, const wire::Silence& silence) override;
  void on_closed() override { end(); }

  route::Peer peer_;
  std::forward_list<Private> private_;
  wire::Http1Server http1_;
  std::unique_ptr<wire::Http2Server> http2_;  // once it has taken over
};

// Whether the fields offer or ask for authentication of the connection.
bool authenticates_connection(const http::Fields& fields);

}  // namespace ringway::proxy
