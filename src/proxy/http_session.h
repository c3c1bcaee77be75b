// A client's HTTP connection, which starts an exchange for each request.
#pragma once

#include <memory>
#include <optional>

#include "proxy/local_listener.h"
#include "wire/http1_server.h"

namespace ringway::proxy {

class HttpSession final : public Session, private wire::ServerEvents {
 public:
  HttpSession(LocalListener& listener, const std::optional<base::Ip>& peer);

  void open(io::Fd fd) { connection_.open(std::move(fd), &listener().counters().traffic); }
  void drain() override { connection_.drain(); }
  void abort() override { connection_.abort(); }

  const std::optional<base::Ip>& peer() const { return peer_; }

  // NTLM and Negotiate log in a connection, not a request, so one that carried them is kept here for this client alone.
  wire::Keepalive& keep_private(LocalBackend& backend, base::Duration idle);
  // Null if none is kept for this backend.
  wire::Keepalive* private_keepalive(const LocalBackend& backend) const;

 private:
  struct Private {
    Ref<LocalBackend> backend;
    uint32_t generation;
    wire::Keepalive keepalive;
  };

  const config::Listener& settings() const override { return listener().settings(); }
  void on_request(wire::ClientStream& stream, http::Request& request) override;
  void on_refused(wire::ClientStream& stream, int status) override;
  void on_closed() override { end(); }

  std::optional<base::Ip> peer_;
  std::unique_ptr<Private> private_;
  wire::Http1Server connection_;
};

// Whether the fields offer or ask for authentication of the connection.
bool authenticates_connection(const http::Fields& fields);

}  // namespace ringway::proxy
