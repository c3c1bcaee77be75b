// Where a socket listens or connects.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "base/ip.h"

namespace ringway::base {

// An address and port, or the path of a Unix socket.
struct Endpoint {
  static constexpr size_t kMaxPathBytes = 107;

  Ip ip;
  uint16_t port = 0;
  std::string path;

  bool is_unix() const { return !path.empty(); }
  // "10.0.0.1:80", "[::1]:80" or "unix:/run/app.sock".
  std::string to_string() const;
  auto operator<=>(const Endpoint&) const = default;
};

// The two ends of a connection, from the client to the server.
struct Ends {
  Endpoint source;
  Endpoint destination;
};

}  // namespace ringway::base
