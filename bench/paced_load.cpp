// An open-loop HTTP load: requests fall due at a fixed rate, and each is timed from then, however late it was sent.
// With a rate of 0 every connection asks again at once, which shows the most that can be sustained.
#include <sys/epoll.h>
#include <sys/prctl.h>

#include <array>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "requests.h"
#include "sockets.h"
#include "tally.h"

namespace ringway::bench {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kWarmUp{200};
constexpr std::chrono::microseconds kLeastSleep{100};  // a timer for each request would cost more than sending it
constexpr std::chrono::seconds kLostAfter{5};
constexpr std::chrono::milliseconds kSlice{100};

struct Plan {
  sockaddr_in proxy;
  size_t connections;
  std::vector<std::string> requests;
  size_t body_bytes;
  double rate;
  Seconds length;
};

struct Client {
  Descriptor fd{open_socket()};
  Clock::time_point due;
  std::string reply;
};

Clock::duration percentile(std::span<Clock::duration> times, size_t percent) {
  if (times.empty()) fail("no request was timed");
  const auto place = times.begin() + static_cast<ptrdiff_t>(times.size() * percent / 100);
  std::ranges::nth_element(times, place);
  return *place;
}

// The lower quartile of the slices' own p99. A virtual machine stalls for milliseconds in many slices, whatever it
// runs.
Clock::duration calm_p99(std::span<Clock::duration> in_order, size_t slices) {
  const size_t each = in_order.size() / slices;
  std::vector<Clock::duration> tails(slices);
  for (size_t i = 0; i < slices; ++i) tails[i] = percentile(in_order.subspan(i * each, each), 99);
  return percentile(tails, 25);
}

double microseconds(Clock::duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

class Load {
 public:
  explicit Load(Plan plan) : plan_(std::move(plan)), clients_(plan_.connections) {
    // So that neither grows while requests are being timed.
    const auto expected = static_cast<size_t>(plan_.rate * plan_.length.count()) + 1;
    waits_.reserve(expected);
    lateness_.reserve(expected);
    for (Client& client : clients_) open(client);
  }

  void run() {
    start_ = Clock::now();
    timed_from_ = start_ + kWarmUp;
    end_ = timed_from_ + std::chrono::duration_cast<Clock::duration>(plan_.length);
    while (next_due() < end_ || !backlog_.empty() || idle_.size() < clients_.size()) {
      if (Clock::now() > end_ + kLostAfter) fail("requests went unanswered");
      const bool can_send = next_due() < end_ && !idle_.empty();
      receive_until(can_send ? std::max(next_due(), last_sent_ + kLeastSleep) : end_ + kLostAfter);
      queue_due();
      while (!backlog_.empty() && !idle_.empty()) send_next();
    }
  }

  void print() {
    // First, since the others reorder the waits.
    const Clock::duration calm = calm_p99(waits_, std::max<size_t>(static_cast<size_t>(plan_.length / kSlice), 1));
    std::printf(R"({"requests": %zu, "rate": %.0f, "p50_us": %.1f, "calm_p99_us": %.1f, )"
                R"("p99_us": %.1f, "late_p99_us": %.1f})",
                asked_, static_cast<double>(answered_in_time_) / plan_.length.count(),
                microseconds(percentile(waits_, 50)), microseconds(calm), microseconds(percentile(waits_, 99)),
                microseconds(percentile(lateness_, 99)));
  }

 private:
  void open(Client& client) {
    if (connect(client.fd, reinterpret_cast<const sockaddr*>(&plan_.proxy), sizeof plan_.proxy) < 0 &&
        errno != EINPROGRESS) {
      must(-1, "connect");
    }
    epoll_event event{.events = EPOLLIN, .data = {.ptr = &client}};
    must(epoll_ctl(epoll_, EPOLL_CTL_ADD, client.fd, &event), "epoll_ctl");
    idle_.push_back(&client);
  }

  Clock::time_point next_due() const {
    if (plan_.rate == 0) return Clock::now();
    return start_ + std::chrono::duration_cast<Clock::duration>(Seconds(static_cast<double>(queued_) / plan_.rate));
  }

  // Lateness is this program's own: a wait for a free connection is the proxy's doing, and is left out of it.
  void queue_due() {
    const Clock::time_point now = Clock::now();
    while (plan_.rate > 0 || backlog_.size() < idle_.size()) {
      const Clock::time_point due = plan_.rate > 0 ? next_due() : now;
      if (due > now || due >= end_) return;
      if (due >= timed_from_) lateness_.push_back(now - std::max(due, std::min(now, starved_until_)));
      backlog_.push_back(due);
      ++queued_;
    }
  }

  void send_next() {
    Client& client = *idle_.front();
    idle_.pop_front();
    client.due = backlog_.front();
    backlog_.pop_front();
    last_sent_ = client.due;
    const std::string& request = plan_.requests[asked_++ % plan_.requests.size()];
    if (must(send(client.fd, request.data(), request.size(), MSG_NOSIGNAL), "send") != std::ssize(request)) {
      fail("a request did not fit its socket");
    }
  }

  void receive_until(Clock::time_point deadline) {
    const long wait_ns = std::max(std::chrono::nanoseconds(deadline - Clock::now()).count(), 0L);
    const timespec timeout{.tv_sec = wait_ns / std::nano::den, .tv_nsec = wait_ns % std::nano::den};
    const bool starved = idle_.empty();
    const int count = epoll_pwait2(epoll_, events_.data(), static_cast<int>(events_.size()), &timeout, nullptr);
    if (starved) starved_until_ = Clock::now();
    for (int i = 0; i < count; ++i) receive(*static_cast<Client*>(events_[i].data.ptr));
  }

  void receive(Client& client) {
    const ssize_t size = must(recv(client.fd, buffer_.data(), buffer_.size(), 0), "recv");
    if (size == 0) fail("the proxy closed a connection");
    client.reply.append(buffer_.data(), size);
    const size_t head = client.reply.find("\r\n\r\n");
    if (head == std::string::npos) return;
    if (!client.reply.starts_with("HTTP/1.1 200")) fail("a reply was not a 200");
    const size_t body = client.reply.size() - head - 4;
    if (body > plan_.body_bytes) fail("a reply was too long");
    if (body < plan_.body_bytes) return;
    const Clock::time_point now = Clock::now();
    if (client.due >= timed_from_) waits_.push_back(now - client.due);
    if (now >= timed_from_ && now < end_) ++answered_in_time_;
    client.reply.clear();
    idle_.push_back(&client);
  }

  Plan plan_;
  Descriptor epoll_{must(epoll_create1(0), "epoll_create1")};
  std::vector<Client> clients_;
  std::deque<Client*> idle_;
  std::deque<Clock::time_point> backlog_;  // when each unsent request fell due
  Clock::time_point start_;
  Clock::time_point timed_from_;
  Clock::time_point end_;
  Clock::time_point last_sent_;      // when that request fell due
  Clock::time_point starved_until_;  // when every connection was last busy
  size_t queued_ = 0;
  size_t asked_ = 0;
  size_t answered_in_time_ = 0;
  std::vector<Clock::duration> waits_;
  std::vector<Clock::duration> lateness_;
  std::array<epoll_event, 64> events_{};
  std::array<char, 4096> buffer_{};
};

}  // namespace
}  // namespace ringway::bench

int main(int argc, char** argv) {
  using namespace ringway::bench;
  if (argc != 7) {
    std::fputs("usage: bench_paced_load PORT CONNECTIONS REQUESTS_FILE BODY_BYTES RATE SECONDS\n", stderr);
    return 2;
  }
  must(prctl(PR_SET_TIMERSLACK, 1), "prctl");  // or each wait may overrun by 50 us
  Load load({.proxy = loopback(argv[1]),
             .connections = std::stoul(argv[2]),
             .requests = read_requests(argv[3]),
             .body_bytes = std::stoul(argv[4]),
             .rate = std::stod(argv[5]),
             .length = Seconds(std::stod(argv[6]))});
  load.run();
  load.print();
}
