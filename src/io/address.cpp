#include "io/address.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <cstring>

namespace ringway::io {
namespace {

template <class Specific>
Address wrap(const Specific& specific) {
  Address address{{}, sizeof specific};
  std::memcpy(&address.storage, &specific, sizeof specific);
  return address;
}

template <class Specific>
Specific unwrap(const Address& address) {
  Specific specific;
  std::memcpy(&specific, &address.storage, sizeof specific);
  return specific;
}

}  // namespace

Address Address::of(const base::Endpoint& endpoint) {
  if (endpoint.is_unix()) {
    sockaddr_un path{.sun_family = AF_UNIX};
    endpoint.path.copy(path.sun_path, base::Endpoint::kMaxPathBytes);
    return wrap(path);
  }
  if (endpoint.ip.is_v4()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
    std::memcpy(&v4.sin_addr, endpoint.ip.bytes().data(), sizeof v4.sin_addr);
    return wrap(v4);
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
  std::memcpy(&v6.sin6_addr, endpoint.ip.bytes().data(), sizeof v6.sin6_addr);
  return wrap(v6);
}

std::optional<base::Ip> Address::ip() const {
  if (storage.ss_family == AF_INET) return base::Ip::of(unwrap<sockaddr_in>(*this).sin_addr);
  if (storage.ss_family == AF_INET6) return base::Ip::of(unwrap<sockaddr_in6>(*this).sin6_addr);
  return std::nullopt;
}

uint16_t Address::port() const {
  return ntohs(storage.ss_family == AF_INET ? unwrap<sockaddr_in>(*this).sin_port
                                            : unwrap<sockaddr_in6>(*this).sin6_port);
}

Fd stream_socket(const Address& address) {
  Fd fd(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (fd && address.storage.ss_family != AF_UNIX) set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  return fd;
}

}  // namespace ringway::io
