// The floor: a TCP relay on plain libevent events that parses nothing. A request costs it two reads and two writes.
#include <event2/event.h>
#include <fcntl.h>

#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "sockets.h"

namespace ringway::bench {
namespace {

constexpr int kPipeBytes = 1 << 20;

struct Relay {
  event_base* loop = event_base_new();
  bool splice = false;
  std::vector<sockaddr_in> backends;
  size_t accepted = 0;
  std::array<char, 64 << 10> buffer;  // shared by all connections, so that it stays in the cache
};

class Pipe {
 public:
  Pipe() : Pipe(open_ends()) {}

  ssize_t fill(int from) const { return splice(from, nullptr, in_, nullptr, kPipeBytes, SPLICE_F_NONBLOCK); }
  ssize_t drain(int to, size_t size) const { return splice(out_, nullptr, to, nullptr, size, SPLICE_F_NONBLOCK); }

 private:
  explicit Pipe(std::array<int, 2> ends) : out_(ends[0]), in_(ends[1]) {}

  static std::array<int, 2> open_ends() {
    std::array<int, 2> ends;
    must(pipe(ends.data()), "pipe");
    must(fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes), "F_SETPIPE_SZ");
    return ends;
  }

  Descriptor out_;
  Descriptor in_;
};

struct Pair;

// One direction of a pair. It reads only while it has nothing left to write.
class Flow {
 public:
  Flow(Relay& relay, Pair& pair, int from, int to)
      : relay_(relay),
        pair_(pair),
        from_(from),
        to_(to),
        readable_(event_new(relay.loop, from, EV_READ | EV_PERSIST, on<&Flow::read>, this), event_free),
        writable_(event_new(relay.loop, to, EV_WRITE | EV_PERSIST, on<&Flow::resume>, this), event_free) {
    if (relay.splice) pipe_.emplace();
    event_add(readable_.get(), nullptr);
  }

 private:
  using Event = std::unique_ptr<event, decltype(&event_free)>;

  // A step returns false to end the pair.
  template <bool (Flow::*Step)()>
  static void on(int, short, void* self) {
    auto& flow = *static_cast<Flow*>(self);
    if (!(flow.*Step)()) flow.end();
  }

  bool read() {
    char* const data = relay_.buffer.data();
    const ssize_t size = pipe_ ? pipe_->fill(from_) : recv(from_, data, relay_.buffer.size(), 0);
    if (size <= 0) return would_block(size);
    unsent_ = size;
    if (!write(data)) return false;
    if (unsent_ == 0) return true;
    if (!pipe_) held_.assign(data, size);
    event_del(readable_.get());
    event_add(writable_.get(), nullptr);
    return true;
  }

  bool resume() {
    if (!write(pipe_ ? nullptr : &held_[held_.size() - unsent_])) return false;
    if (unsent_ > 0) return true;
    event_del(writable_.get());
    event_add(readable_.get(), nullptr);
    return true;
  }

  bool write(const char* data) {
    const ssize_t sent = pipe_ ? pipe_->drain(to_, unsent_) : send(to_, data, unsent_, 0);
    if (sent < 0) return would_block(sent);
    unsent_ -= sent;
    return true;
  }

  void end();

  Relay& relay_;
  Pair& pair_;
  int from_;
  int to_;
  size_t unsent_ = 0;
  std::optional<Pipe> pipe_;
  Event readable_;
  Event writable_;
  std::string held_;
};

// Owns itself, until either side closes.
struct Pair {
  Pair(Relay& relay, int client_fd, int backend_fd)
      : client(client_fd),
        backend(backend_fd),
        up(relay, *this, client, backend),
        down(relay, *this, backend, client) {}

  Descriptor client;
  Descriptor backend;
  Flow up;
  Flow down;
};

void Flow::end() { delete &pair_; }

// Writes wait for the connect, and a failed one shows on the first read.
int connect_to(const sockaddr_in& address) {
  const int fd = open_socket();
  const int result = connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  if (result < 0 && errno != EINPROGRESS) must(result, "connect");
  return fd;
}

void accept_clients(int listener, short, void* context) {
  auto& relay = *static_cast<Relay*>(context);
  for (int client = accept_from(listener); client >= 0; client = accept_from(listener)) {
    new Pair(relay, client, connect_to(relay.backends[relay.accepted++ % relay.backends.size()]));
  }
}

}  // namespace
}  // namespace ringway::bench

int main(int argc, char** argv) {
  using namespace ringway::bench;
  const std::string_view mode = argc >= 4 ? argv[1] : "";
  if (mode != "copy" && mode != "splice") {
    std::fputs("usage: bench_relay copy|splice PORT BACKEND_PORT...\n", stderr);
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  Relay relay{.splice = mode == "splice"};
  for (int i = 3; i < argc; ++i) relay.backends.push_back(loopback(argv[i]));
  event_add(event_new(relay.loop, listen_on(loopback(argv[2])), EV_READ | EV_PERSIST, accept_clients, &relay), nullptr);
  return event_base_dispatch(relay.loop);
}
