// The WebSocket load: each connection sends a message, awaits the answer, and sends the next.
#include <sys/epoll.h>

#include <array>
#include <vector>

#include "requests.h"
#include "sockets.h"
#include "tally.h"
#include "websocket.h"

namespace ringway::bench {
namespace {

constexpr int kLostAfterMs = 2000;

struct Client {
  Descriptor fd{must(socket(AF_INET, SOCK_STREAM, 0), "socket")};
  Clock::time_point sent;
  std::string input;
  bool upgraded = false;
};

class Load {
 public:
  Load(const sockaddr_in& proxy, size_t clients, const char* requests_file) : clients_(clients) {
    const std::vector<std::string> openings = read_requests(requests_file);
    size_t turn = 0;
    for (Client& client : clients_) {
      enable(client.fd, IPPROTO_TCP, TCP_NODELAY);
      must(connect(client.fd, reinterpret_cast<const sockaddr*>(&proxy), sizeof proxy), "connect");
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &client}};
      must(epoll_ctl(epoll_, EPOLL_CTL_ADD, client.fd, &event), "epoll_ctl");
      ask(client, openings[turn++ % openings.size()]);
    }
  }

  // Once interrupted it waits for the last answers, and counts the rest as lost.
  Tally run() {
    std::array<epoll_event, 512> events;
    while (in_flight_ > 0) {
      const int count = epoll_wait(epoll_, events.data(), events.size(), kLostAfterMs);
      if (count == 0 && stopping) break;
      for (int i = 0; i < count; ++i) receive(*static_cast<Client*>(events[i].data.ptr));
    }
    tally_.lost = in_flight_;
    return tally_;
  }

 private:
  void ask(Client& client, const std::string& bytes) {
    client.sent = Clock::now();
    must(send(client.fd, bytes.data(), bytes.size(), 0), "send");
    ++in_flight_;
  }

  void receive(Client& client) {
    std::array<char, 1024> piece;
    const ssize_t size = recv(client.fd, piece.data(), piece.size(), 0);
    if (size <= 0) {
      must(epoll_ctl(epoll_, EPOLL_CTL_DEL, client.fd, nullptr), "epoll_ctl");
      return;
    }
    client.input.append(piece.data(), size);
    if (client.upgraded ? client.input.size() < answer_.size() : client.input.find("\r\n\r\n") == std::string::npos) {
      return;
    }
    if (client.upgraded ? client.input != answer_ : !client.input.starts_with("HTTP/1.1 101 ")) ++tally_.wrong;
    if (client.upgraded) tally_.add_reply(client.sent, client.input.size());
    client.upgraded = true;
    client.input.clear();
    --in_flight_;
    if (!stopping) ask(client, message_);
  }

  const std::string message_ = client_message();
  const std::string answer_ = server_message();
  Descriptor epoll_{must(epoll_create1(0), "epoll_create1")};
  std::vector<Client> clients_;
  size_t in_flight_ = 0;
  Tally tally_;
};

}  // namespace
}  // namespace ringway::bench

int main(int argc, char** argv) {
  using namespace ringway::bench;
  return run_load<Load>(argc, argv, "bench_websocket_load PORT CLIENTS REQUESTS_FILE");
}
