// The backends: one process that gives fixed HTTP replies on several ports as cheaply as it can, and echoes UDP.
// A path's last segment chooses the reply, /login/ID sets the cookie sid=ID, and /socket opens a WebSocket. It takes
// HTTP/2 by prior knowledge. For each byte on standard input it prints how many requests and messages each port has
// answered, logins and openings apart. It exits when that input ends.
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <memory>
#include <string_view>
#include <vector>

#include "origin_http2.h"
#include "sockets.h"
#include "websocket.h"

namespace ringway::bench {
namespace {

// Above this, lending pages to the socket is cheaper than copying them.
constexpr size_t kMostToCopy = 32 << 10;
constexpr std::string_view kLogin = "/login/";

// A socket, with or without TLS. Its calls fail as the system's do.
class Channel {
 public:
  explicit Channel(int fd) : fd_(fd) {}

  int fd() const { return fd_; }
  bool secure() const { return tls_ != nullptr; }

  void accept_tls(SSL_CTX* context) {
    tls_.reset(SSL_new(context));
    SSL_set_fd(tls_.get(), fd_);
    SSL_set_accept_state(tls_.get());
  }

  ssize_t receive(char* out, size_t room, int flags = 0) const {
    return tls_ ? outcome(SSL_read(tls_.get(), out, static_cast<int>(room))) : recv(fd_, out, room, flags);
  }

  ssize_t send(std::string_view bytes) const {
    return tls_ ? outcome(SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())))
                : ::send(fd_, bytes.data(), bytes.size(), 0);
  }

 private:
  ssize_t outcome(int result) const {
    if (result > 0) return result;
    errno = BIO_should_retry(SSL_get_rbio(tls_.get())) ? EAGAIN : EPROTO;
    return -1;
  }

  Descriptor fd_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

class Reply {
 public:
  explicit Reply(std::string bytes) : bytes_(std::move(bytes)), file_(must(memfd_create("reply", 0), "memfd_create")) {
    must(write(file_, bytes_.data(), bytes_.size()), "write");
  }

  size_t size() const { return bytes_.size(); }

  ssize_t send_from(off_t offset, const Channel& channel) const {
    const std::string_view rest = std::string_view(bytes_).substr(offset);
    if (size() <= kMostToCopy || channel.secure()) return channel.send(rest);
    return sendfile(channel.fd(), file_, &offset, rest.size());
  }

 private:
  std::string bytes_;
  Descriptor file_;
};

struct Page {
  // `rest` is the framing field and the body.
  Page(const std::string& status, const std::string& rest)
      : keeping(head(status) + rest), closing(head(status) + "Connection: close\r\n" + rest) {}

  static std::string head(const std::string& status) {
    return "HTTP/1.1 " + status +
           "\r\nServer: origin\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nContent-Type: text/plain\r\n";
  }

  Reply keeping;
  Reply closing;
};

std::string sized_body(size_t size) {
  return "Content-Length: " + std::to_string(size) + "\r\n\r\n" + std::string(size, 'x');
}

std::string chunked_body() {
  std::string text = "Transfer-Encoding: chunked\r\n\r\n";
  for (int chunk = 0; chunk < 4; ++chunk) text += "400\r\n" + std::string(0x400, 'x') + "\r\n";
  return text + "0\r\n\r\n";
}

std::unique_ptr<Page> login_page(std::string_view sid) {
  return std::make_unique<Page>("200 OK", "Set-Cookie: sid=" + std::string(sid) + "; Path=/\r\n" + sized_body(0));
}

struct Request {
  std::string_view path;
  size_t body_bytes = 0;
  bool chunked = false;
  bool close = false;
};

// Removes a lower-case prefix, if the text has it in either case.
bool consume(std::string_view& text, std::string_view prefix) {
  const auto same = [](char actual, char lower) { return (actual | 0x20) == lower; };
  if (!std::ranges::equal(text.substr(0, prefix.size()), prefix, same)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// The length of the head, or 0 while it is incomplete. It trusts the benchmark's own requests to be well formed.
size_t parse(std::string_view input, Request& request) {
  const size_t path = input.find(' ') + 1;
  request.path = input.substr(path, input.find(' ', path) - path);
  for (size_t end = input.find('\n'); end != std::string_view::npos; end = input.find('\n', end + 1)) {
    std::string_view line = input.substr(end + 1);
    if (line.starts_with("\r\n")) return end + 3;
    if (consume(line, "content-length: ")) std::from_chars(line.data(), line.data() + line.size(), request.body_bytes);
    if (consume(line, "connection: close")) request.close = true;
    if (consume(line, "transfer-encoding:")) request.chunked = true;
  }
  return 0;
}

// Requests come one at a time: the load does not pipeline.
struct Socket {
  Socket(int descriptor, size_t port_number) : channel(descriptor), port(port_number) {}

  Channel channel;
  size_t port;  // its place on the command line
  bool listening = false;
  bool datagrams = false;
  bool blocked = false;
  bool close = false;
  bool websocket = false;
  size_t unread = 0;  // of the request's body
  size_t sent = 0;
  const Reply* reply = nullptr;
  std::unique_ptr<Page> login;  // holds `reply` when it was made for this request
  std::string partial_head;
  std::unique_ptr<Http2Session> http2;
  std::string unsent_frames;
};

class Origin {
 public:
  Origin() { watch(EPOLL_CTL_ADD, STDIN_FILENO, EPOLLIN); }

  // The file holds a certificate and its key.
  bool use_tls(const char* file) {
    tls_.reset(SSL_CTX_new(TLS_server_method()));
    return SSL_CTX_use_certificate_chain_file(tls_.get(), file) == 1 &&
           SSL_CTX_use_PrivateKey_file(tls_.get(), file, SSL_FILETYPE_PEM) == 1;
  }

  void listen(const sockaddr_in& address) {
    add(bind_to(address, open_datagram_socket()), answered_.size()).datagrams = true;
    add(listen_on(address), answered_.size()).listening = true;
    answered_.push_back(0);
  }

  void run() {
    std::array<epoll_event, 512> events;
    while (true) {
      const int count = epoll_wait(epoll_, events.data(), events.size(), -1);
      for (int i = 0; i < count; ++i) {
        const int fd = events[i].data.fd;
        if (fd != STDIN_FILENO) {
          if (!serve(*sockets_[fd])) sockets_[fd].reset();
        } else if (!print_counts()) {
          return;
        }
      }
    }
  }

 private:
  void watch(int operation, int fd, uint32_t events) const {
    epoll_event event{.events = events, .data = {.fd = fd}};
    must(epoll_ctl(epoll_, operation, fd, &event), "epoll_ctl");
  }

  Socket& add(int fd, size_t port) {
    sockets_.resize(std::max<size_t>(sockets_.size(), fd + 1));
    sockets_[fd] = std::make_unique<Socket>(fd, port);
    watch(EPOLL_CTL_ADD, fd, EPOLLIN);
    return *sockets_[fd];
  }

  bool print_counts() const {
    char byte;
    if (read(STDIN_FILENO, &byte, 1) != 1) return false;
    for (const size_t count : answered_) std::printf("%zu ", count);
    std::puts("");
    return std::fflush(stdout) == 0;
  }

  // This and its steps return false to close the socket.
  bool serve(Socket& socket) {
    if (socket.datagrams) return echo(socket);
    if (socket.listening) return accept_all(socket);
    if (socket.http2) return read_frames(socket);
    if (socket.websocket && !socket.reply) {
      socket.reply = &message_;
      socket.unread = client_message_bytes_;
    }
    if (!socket.reply) {
      if (!read_head(socket)) return false;
    } else if (socket.unread > 0 && !discard_body(socket)) {
      return false;
    }
    return !socket.reply || socket.unread > 0 || send_reply(socket);
  }

  bool accept_all(const Socket& listener) {
    for (int fd = accept_from(listener.channel.fd()); fd >= 0; fd = accept_from(listener.channel.fd())) {
      Socket& socket = add(fd, listener.port);
      if (tls_) socket.channel.accept_tls(tls_.get());
    }
    return true;
  }

  bool echo(const Socket& socket) {
    const int fd = socket.channel.fd();
    sockaddr peer{};
    socklen_t length = sizeof peer;
    const ssize_t size = recvfrom(fd, buffer_.data(), buffer_.size(), 0, &peer, &length);
    if (size >= 0 && sendto(fd, buffer_.data(), size, 0, &peer, length) == size) ++answered_[socket.port];
    return true;
  }

  bool read_head(Socket& socket) {
    const ssize_t size = socket.channel.receive(buffer_.data(), kMostToCopy);
    if (size <= 0) return would_block(size);
    std::string_view input(buffer_.data(), size);
    if (!socket.partial_head.empty()) input = socket.partial_head.append(input);
    if (input.starts_with(Http2Session::kPreface)) {
      socket.http2 = std::make_unique<Http2Session>(answered_[socket.port]);
      return answer_frames(socket, input);
    }
    Request request;
    const size_t head = parse(input, request);
    if (head == 0) {
      if (socket.partial_head.empty()) socket.partial_head = input;
      return true;
    }
    if (request.path.starts_with(kLogin)) socket.login = login_page(request.path.substr(kLogin.size()));
    const Page& page = socket.login ? *socket.login : page_for(request);
    socket.close = request.close || request.chunked;
    socket.reply = socket.close ? &page.closing : &page.keeping;
    socket.websocket = request.path == "/socket";
    if (socket.websocket) socket.reply = &opening_;
    socket.unread = request.body_bytes - std::min(request.body_bytes, input.size() - head);
    socket.partial_head.clear();
    return true;
  }

  bool read_frames(Socket& socket) {
    const ssize_t size = socket.channel.receive(buffer_.data(), buffer_.size());
    if (size <= 0 && !would_block(size)) return false;
    return answer_frames(socket, std::string_view(buffer_.data(), std::max<ssize_t>(size, 0)));
  }

  bool answer_frames(Socket& socket, std::string_view input) {
    if (!socket.http2->answer(input, socket.unsent_frames)) return false;
    if (socket.unsent_frames.empty()) return true;
    const ssize_t size = socket.channel.send(socket.unsent_frames);
    if (size < 0 && !would_block(size)) return false;
    socket.unsent_frames.erase(0, std::max<ssize_t>(size, 0));
    set_blocked(socket, !socket.unsent_frames.empty());
    return true;
  }

  void set_blocked(Socket& socket, bool blocked) const {
    if (blocked != socket.blocked) watch(EPOLL_CTL_MOD, socket.channel.fd(), blocked ? EPOLLOUT : EPOLLIN);
    socket.blocked = blocked;
  }

  // With MSG_TRUNC, TCP drops the bytes instead of copying them.
  bool discard_body(Socket& socket) {
    const ssize_t size = socket.channel.receive(buffer_.data(), std::min(socket.unread, buffer_.size()), MSG_TRUNC);
    if (size <= 0) return would_block(size);
    socket.unread -= size;
    return true;
  }

  bool send_reply(Socket& socket) {
    const ssize_t size = socket.reply->send_from(static_cast<off_t>(socket.sent), socket.channel);
    if (size < 0 && !would_block(size)) return false;
    socket.sent += std::max<ssize_t>(size, 0);
    set_blocked(socket, socket.sent < socket.reply->size());
    if (socket.blocked) return true;
    if (!socket.login && socket.reply != &opening_) ++answered_[socket.port];
    socket.login.reset();
    socket.reply = nullptr;
    socket.sent = 0;
    return !socket.close;
  }

  const Page& page_for(const Request& request) const {
    if (request.chunked) return length_required_;
    if (request.path.ends_with("/128")) return small_;
    if (request.path.ends_with("/16k")) return medium_;
    if (request.path.ends_with("/1m")) return large_;
    return request.path.ends_with("/chunked") ? chunked_ : not_found_;
  }

  const Page small_{"200 OK", sized_body(128)};
  const Page medium_{"200 OK", sized_body(16 << 10)};
  const Page large_{"200 OK", sized_body(1 << 20)};
  const Page chunked_{"200 OK", chunked_body()};
  const Page not_found_{"404 Not Found", sized_body(0)};
  const Page length_required_{"411 Length Required", sized_body(0)};
  // It accepts the one key that the load sends.
  const Reply opening_{
      "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Accept: HJlWDo74WTEJyA85zy3p4qcYJo0=\r\n\r\n"};
  const Reply message_{server_message()};
  const size_t client_message_bytes_ = client_message().size();
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls_{nullptr, SSL_CTX_free};
  Descriptor epoll_{must(epoll_create1(0), "epoll_create1")};
  std::vector<std::unique_ptr<Socket>> sockets_;  // by descriptor
  std::vector<size_t> answered_;                  // by port
  std::vector<char> buffer_ = std::vector<char>(1 << 20);
};

}  // namespace
}  // namespace ringway::bench

int main(int argc, char** argv) {
  using namespace ringway::bench;
  Origin origin;
  const bool tls = argc > 2 && std::string_view(argv[1]) == "--tls";
  if (argc < 2 || (tls && !origin.use_tls(argv[2]))) {
    std::fputs("usage: bench_origin [--tls CERTIFICATE_AND_KEY] PORT...\n", stderr);
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  for (int i = tls ? 3 : 1; i < argc; ++i) origin.listen(loopback(argv[i]));
  origin.run();
}
