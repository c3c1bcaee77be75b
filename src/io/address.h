// Endpoints in the form that the socket calls take.
#pragma once

#include <sys/socket.h>

#include <optional>

#include "base/endpoint.h"
#include "io/fd.h"

namespace ringway::io {

struct Address {
  sockaddr_storage storage;
  socklen_t size = sizeof storage;

  static Address of(const base::Endpoint& endpoint);
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  // None for a Unix socket.
  std::optional<base::Ip> ip() const;
  uint16_t port() const;
};

// A non-blocking stream socket for the address; if TCP, one that sends small writes at once. Sets errno if it fails.
Fd stream_socket(const Address& address);

inline bool set_option(const Fd& fd, int level, int name, int value) {
  return setsockopt(fd.get(), level, name, &value, sizeof value) == 0;
}

}  // namespace ringway::io
