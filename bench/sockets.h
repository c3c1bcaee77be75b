// Loopback sockets for the benchmark's own programs, which stop at the first failure to set something up.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace ringway::bench {

[[noreturn]] inline void fail(const char* why) {
  std::fprintf(stderr, "%s\n", why);
  std::exit(1);
}

template <class Result>
Result must(Result result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::exit(1);
}

inline bool would_block(ssize_t result) { return result < 0 && errno == EAGAIN; }

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(fd_); }

  operator int() const { return fd_; }

 private:
  int fd_;
};

inline sockaddr_in loopback(const char* port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<uint16_t>(std::stoi(port))),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

inline void enable(int fd, int level, int option) {
  const int on = 1;
  must(setsockopt(fd, level, option, &on, sizeof on), "setsockopt");
}

// Accepted sockets inherit TCP_NODELAY.
inline int open_socket() {
  const int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  enable(fd, IPPROTO_TCP, TCP_NODELAY);
  return fd;
}

inline int open_datagram_socket() { return must(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), "socket"); }

inline int bind_to(const sockaddr_in& address, int fd) {
  must(bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  return fd;
}

inline int listen_on(const sockaddr_in& address) {
  const int fd = open_socket();
  enable(fd, SOL_SOCKET, SO_REUSEADDR);
  must(listen(bind_to(address, fd), SOMAXCONN), "listen");
  return fd;
}

// Negative when nobody is waiting.
inline int accept_from(int listener) {
  const int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK);
  return would_block(fd) ? fd : must(fd, "accept");
}

}  // namespace ringway::bench
