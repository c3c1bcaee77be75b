#include "io/listen.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <system_error>

#include "io/address.h"

namespace ringway::io {
namespace {

constexpr int kBacklog = 65535;  // the kernel lowers it to net.core.somaxconn

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

int option_of(const Fd& fd, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  require(getsockopt(fd.get(), SOL_SOCKET, name, &value, &size) == 0);
  return value;
}

// Accepted sockets inherit these. With the first, a client that vanished is found even with a long idle timeout.
void prepare_for_streams(const Fd& fd) {
  require(set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1) && set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1));
}

void prepare_for_datagrams(const Fd& fd, const base::Ip& ip) {
  constexpr int kBufferBytes = 4 * 1024 * 1024;  // the kernel lowers it to net.core.rmem_max and wmem_max
  require(set_option(fd, SOL_SOCKET, SO_RCVBUF, kBufferBytes) && set_option(fd, SOL_SOCKET, SO_SNDBUF, kBufferBytes));
  if (!ip.is_unspecified()) return;
  require(ip.is_v4() ? set_option(fd, IPPROTO_IP, IP_PKTINFO, 1) : set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
}

// Has the kernel give each new connection to one of the group's first `count` sockets.
void steer(const Fd& fd, unsigned count) {
  std::array<sock_filter, 3> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(SKF_AD_OFF + SKF_AD_RANDOM)),
      BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, count),
      BPF_STMT(BPF_RET | BPF_A, 0),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  require(setsockopt(fd.get(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program) == 0);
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
  while (size() < options.workers) fds_.push_back(listen_on_port(options.exclusive && fds_.empty()));
}

ListenSockets::ListenSockets(std::vector<Fd> fds, Origin origin)
    : endpoint_(local_endpoint(fds.at(0))),
      fds_(std::move(fds)),
      datagrams_(option_of(fds_[0], SO_TYPE) == SOCK_DGRAM),
      origin_(origin),
      inode_(inode_of(endpoint_.path)) {
  for (const Fd& fd : fds_) {
    errno = EINVAL;
    require(datagrams_ ? !endpoint_.is_unix() : option_of(fd, SO_ACCEPTCONN) != 0);
    require(fcntl(fd.get(), F_SETFL, O_NONBLOCK) == 0 && fcntl(fd.get(), F_SETFD, FD_CLOEXEC) == 0);
    if (origin == Origin::proxy || endpoint_.is_unix()) continue;
    datagrams_ ? prepare_for_datagrams(fd, endpoint_.ip) : prepare_for_streams(fd);
  }
}

ListenSockets::~ListenSockets() {
  // The path may be somebody else's by now.
  if (owns_path_ && endpoint_.is_unix() && inode_of(endpoint_.path) == inode_) unlink(endpoint_.path.c_str());
}

void ListenSockets::spread_over(unsigned workers) {
  if (datagrams_ || endpoint_.is_unix() || origin_ == Origin::service_manager) return;
  while (size() < workers) fds_.push_back(listen_on_port(false));
  if (size() > 1) steer(fds_[0], workers);
}

std::vector<unsigned> ListenSockets::served_by(unsigned worker, unsigned workers) const {
  if (worker >= size() && !datagrams_) return {worker % size()};
  std::vector<unsigned> indexes;
  for (unsigned index = worker; index < size(); index += workers) indexes.push_back(index);
  return indexes;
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
  owns_path_ = true;
}

Fd ListenSockets::listen_on_port(bool exclusive) {
  Address address = Address::of(endpoint_);
  Fd fd(socket(address.storage.ss_family, (datagrams_ ? SOCK_DGRAM : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  require(fd && (datagrams_ || set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1)));
  datagrams_ ? prepare_for_datagrams(fd, endpoint_.ip) : prepare_for_streams(fd);
  if (!endpoint_.ip.is_v4()) require(set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0));
  // With SO_REUSEPORT already set, bind would quietly join another process and share its traffic.
  require(set_option(fd, SOL_SOCKET, SO_REUSEPORT, exclusive ? 0 : 1));
  require(bind(fd.get(), address.get(), address.size) == 0);
  require(set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1) && (datagrams_ || listen(fd.get(), kBacklog) == 0));
  endpoint_.port = local_endpoint(fd).port;
  return fd;
}

base::Endpoint local_endpoint(const Fd& fd) {
  Address address{{}};
  require(getsockname(fd.get(), address.get(), &address.size) == 0);
  if (const std::optional<base::Ip> ip = address.ip()) return {*ip, address.port()};
  const char* path = reinterpret_cast<const sockaddr_un*>(address.get())->sun_path;
  errno = EAFNOSUPPORT;
  require(address.storage.ss_family == AF_UNIX && *path != '\0');
  return {.path = path};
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
