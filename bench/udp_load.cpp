// The UDP load: many client sockets take turns to send a datagram and await its echo.
// On SIGINT it waits for the last echoes, and counts the rest as lost.
#include <sys/epoll.h>

#include <array>
#include <deque>
#include <vector>

#include "sockets.h"
#include "tally.h"

namespace ringway::bench {
namespace {

// More could overflow a receive buffer of the kernel's default size.
constexpr size_t kMostInFlight = 128;
constexpr int kLostAfterMs = 2000;

struct Client {
  Descriptor fd{open_datagram_socket()};
  Clock::time_point sent;
  bool waiting = false;
};

class Load {
 public:
  Load(const sockaddr_in& proxy, size_t clients, const char* bytes)
      : clients_(clients), request_(std::stoul(bytes), 'x'), reply_(request_.size() + 1, 0) {
    for (Client& client : clients_) {
      must(connect(client.fd, reinterpret_cast<const sockaddr*>(&proxy), sizeof proxy), "connect");
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &client}};
      must(epoll_ctl(epoll_, EPOLL_CTL_ADD, client.fd, &event), "epoll_ctl");
      idle_.push_back(&client);
    }
  }

  Tally run() {
    std::array<epoll_event, kMostInFlight> events;
    while (!stopping || in_flight() > 0) {
      while (!stopping && !idle_.empty() && in_flight() < kMostInFlight) send_next();
      const int count = epoll_wait(epoll_, events.data(), events.size(), kLostAfterMs);
      if (count == 0 && stopping) break;
      for (int i = 0; i < count; ++i) receive(*static_cast<Client*>(events[i].data.ptr));
    }
    tally_.lost = in_flight();
    return tally_;
  }

 private:
  size_t in_flight() const { return clients_.size() - idle_.size(); }

  void send_next() {
    Client& client = *idle_.front();
    idle_.pop_front();
    client.sent = Clock::now();
    client.waiting = true;
    must(send(client.fd, request_.data(), request_.size(), 0), "send");
  }

  void receive(Client& client) {
    const ssize_t size = recv(client.fd, reply_.data(), reply_.size(), 0);
    if (would_block(size)) return;
    if (!client.waiting || reply_.compare(0, must(size, "recv"), request_) != 0) ++tally_.wrong;
    if (!client.waiting) return;
    tally_.add_reply(client.sent, size);
    client.waiting = false;
    idle_.push_back(&client);
  }

  Descriptor epoll_{must(epoll_create1(0), "epoll_create1")};
  std::vector<Client> clients_;
  std::deque<Client*> idle_;
  std::string request_;
  std::string reply_;
  Tally tally_;
};

}  // namespace
}  // namespace ringway::bench

int main(int argc, char** argv) {
  using namespace ringway::bench;
  return run_load<Load>(argc, argv, "bench_udp_load PORT CLIENTS BYTES");
}
