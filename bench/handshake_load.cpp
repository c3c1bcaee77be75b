// The load of full TLS handshakes, with one request for each. wrk and h2load both resume sessions when they reconnect.
#include <openssl/ssl.h>

#include <array>
#include <memory>
#include <mutex>
#include <thread>

#include "requests.h"
#include "sockets.h"
#include "tally.h"

namespace ringway::bench {
namespace {

class Load {
 public:
  Load(const sockaddr_in& proxy, size_t clients, const char* requests_file)
      : proxy_(proxy), clients_(clients), requests_(read_requests(requests_file)) {}

  Tally run() {
    std::vector<std::thread> threads(clients_);
    for (std::thread& thread : threads) thread = std::thread(&Load::keep_asking, this);
    for (std::thread& thread : threads) thread.join();
    return tally_;
  }

 private:
  void keep_asking() {
    while (!stopping) {
      const Clock::time_point asked = Clock::now();
      const std::string reply = ask(requests_[turn_++ % requests_.size()]);
      const std::lock_guard lock(mutex_);
      if (reply.starts_with("HTTP/1.1 200 ")) {
        tally_.add_reply(asked, reply.size());
      } else {
        ++(reply.empty() ? tally_.lost : tally_.wrong);
      }
    }
  }

  // A new SSL object has no session to offer.
  std::string ask(const std::string& request) const {
    const Descriptor fd(must(socket(AF_INET, SOCK_STREAM, 0), "socket"));
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    must(connect(fd, reinterpret_cast<const sockaddr*>(&proxy_), sizeof proxy_), "connect");
    const std::unique_ptr<SSL, decltype(&SSL_free)> ssl(SSL_new(context_.get()), SSL_free);
    SSL_set_fd(ssl.get(), fd);
    SSL_set_read_ahead(ssl.get(), 1);
    size_t size = 0;
    if (SSL_connect(ssl.get()) != 1 || SSL_write_ex(ssl.get(), request.data(), request.size(), &size) != 1) return {};
    std::string reply;
    std::array<char, 4096> piece;
    while (SSL_read_ex(ssl.get(), piece.data(), piece.size(), &size) == 1) reply.append(piece.data(), size);
    return reply;
  }

  sockaddr_in proxy_;
  size_t clients_;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  std::vector<std::string> requests_;
  std::atomic<size_t> turn_ = 0;
  std::mutex mutex_;  // guards the tally
  Tally tally_;
};

}  // namespace
}  // namespace ringway::bench

int main(int argc, char** argv) {
  using namespace ringway::bench;
  return run_load<Load>(argc, argv, "bench_handshake_load PORT CLIENTS REQUESTS_FILE");
}
