// Opening a connection to a backend as its pool says: with a PROXY header, TLS and the right version of HTTP. For
// traffic and health checks alike.
#pragma once

#include <optional>

#include "io/socket.h"
#include "wire/backend_connection.h"

namespace ringway::wire {

struct Dial {
  const config::Pool& pool;
  std::shared_ptr<const io::Target> target;
  std::string_view host;             // the backend's host name, if it has one
  std::optional<base::Ends> client;  // for the PROXY header
  base::Duration timeout;
  base::Traffic* traffic = nullptr;
};

// For bytes that the proxy does not read.
void connect(io::Socket& socket, const Dial& dial);

// Send a request on it at once.
BackendConnection& connect_http(io::Loop& loop, const Dial& dial);

}  // namespace ringway::wire
