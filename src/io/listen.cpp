#include "io/listen.h"

#include <netinet/in.h>
#include <sys/stat.h>

#include <system_error>

#include "io/address.h"

namespace ringway::io {
namespace {

constexpr int kBacklog = 65535;  // the kernel lowers it to net.core.somaxconn

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

Fd stream_listener(const Address& address) {
  Fd fd = stream_socket(address);
  // Accepted sockets inherit the second, so a client that vanished is found even with a long idle timeout.
  require(fd && set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) && set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1));
  return fd;
}

Fd datagram_listener(const Address& address) {
  constexpr int kBufferBytes = 4 * 1024 * 1024;  // the kernel lowers it to net.core.rmem_max and wmem_max
  Fd fd(socket(address.storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  require(fd && set_option(fd, SOL_SOCKET, SO_RCVBUF, kBufferBytes) &&
          set_option(fd, SOL_SOCKET, SO_SNDBUF, kBufferBytes));
  require(address.storage.ss_family == AF_INET ? set_option(fd, IPPROTO_IP, IP_PKTINFO, 1)
                                               : set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
  return fd;
}

bool is_abandoned_socket(const base::Endpoint& endpoint) {
  struct stat status{};
  return lstat(endpoint.path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) && knock(endpoint) == ECONNREFUSED;
}

ino_t inode_of(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

bool covers(const base::Ip& wildcard, const base::Ip& ip) {
  return wildcard.is_unspecified() && (!wildcard.is_v4() || ip.is_v4());
}

}  // namespace

ListenSockets::ListenSockets(const base::Endpoint& endpoint, const Options& options)
    : endpoint_(endpoint), datagrams_(options.datagrams) {
  if (endpoint.is_unix()) {
    listen_on_path(options.unix_mode);
    return;
  }
  for (unsigned worker = 0; worker < options.workers; ++worker) listen_on_port(options.exclusive && worker == 0);
}

ListenSockets::~ListenSockets() {
  // The path may be somebody else's by now.
  if (endpoint_.is_unix() && inode_of(endpoint_.path) == inode_) unlink(endpoint_.path.c_str());
}

void ListenSockets::listen_on_path(mode_t mode) {
  if (endpoint_.path.size() > base::Endpoint::kMaxPathBytes) {
    throw std::system_error(std::make_error_code(std::errc::filename_too_long));
  }
  if (is_abandoned_socket(endpoint_)) unlink(endpoint_.path.c_str());
  Address address = Address::of(endpoint_);
  const Fd& fd = fds_.emplace_back(stream_socket(address));
  require(fd && bind(fd.get(), address.get(), address.size) == 0);
  require(chmod(endpoint_.path.c_str(), mode) == 0 && listen(fd.get(), kBacklog) == 0);
  inode_ = inode_of(endpoint_.path);
}

void ListenSockets::listen_on_port(bool exclusive) {
  Address address = Address::of(endpoint_);
  const Fd& fd = fds_.emplace_back(datagrams_ ? datagram_listener(address) : stream_listener(address));
  if (!endpoint_.ip.is_v4()) require(set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0));
  // With SO_REUSEPORT already set, bind would quietly join another process and share its traffic.
  require(set_option(fd, SOL_SOCKET, SO_REUSEPORT, exclusive ? 0 : 1));
  require(bind(fd.get(), address.get(), address.size) == 0);
  require(set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1) && (datagrams_ || listen(fd.get(), kBacklog) == 0));
  require(getsockname(fd.get(), address.get(), &address.size) == 0);
  endpoint_.port = address.port();
}

int knock(const base::Endpoint& path) {
  Address address = Address::of(path);
  const Fd probe = stream_socket(address);
  return probe && (connect(probe.get(), address.get(), address.size) == 0 || errno == EAGAIN) ? 0 : errno;
}

bool overlap(const base::Endpoint& a, const base::Endpoint& b) {
  if (a.is_unix() || b.is_unix()) return a.path == b.path;
  return a.port == b.port && (a.ip == b.ip || covers(a.ip, b.ip) || covers(b.ip, a.ip));
}

}  // namespace ringway::io
