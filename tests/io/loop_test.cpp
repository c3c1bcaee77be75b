#include "io/loop.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <thread>

#include "io/listen.h"
#include "io/socket.h"

namespace ringway::io {
namespace {

using namespace std::chrono_literals;

base::Endpoint loopback(uint16_t port) { return {*base::Ip::parse("127.0.0.1"), port}; }

TEST(Timer, FiresInOrderOfTheLatestSetting) {
  Loop loop;
  std::string fired;
  FunctionTimer postponed(loop, [&] {
    fired += 'p';
    loop.stop();
  });
  FunctionTimer advanced(loop, [&] { fired += 'a'; });
  FunctionTimer cancelled(loop, [&] { fired += 'c'; });
  postponed.start(1ms);
  postponed.start(20ms);
  advanced.start(1h);
  advanced.start(10ms);
  cancelled.start(1ms);
  cancelled.cancel();
  const base::Time began = loop.now();
  loop.run();
  EXPECT_EQ(fired, "ap");
  EXPECT_GE(loop.now() - began, 20ms);
}

TEST(Loop, RunsTasksFromAnotherThreadInOrder) {
  Loop loop;
  std::vector<int> seen;
  const std::jthread poster([&] {
    for (int i = 0; i < 1000; ++i) loop.post([&seen, i] { seen.push_back(i); });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  EXPECT_EQ(seen.size(), 1000U);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
}

struct Echo final : SocketHandler {
  Echo(Loop& loop, std::function<void()> heard) : socket(loop, *this), on_heard(std::move(heard)) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    socket.open(Fd(ends[0]), nullptr);
    peer = Fd(ends[1]);
  }
  size_t on_data(std::string_view bytes) override {
    socket.write(bytes);
    on_heard();
    return bytes.size();
  }
  void on_eof() override {}
  void on_timeout() override {}
  void on_error(int /*error*/) override {}

  Socket socket;
  Fd peer;
  std::function<void()> on_heard;
};

TEST(Loop, WritesWaitForOtherReadsButOnlySoMany) {
  constexpr size_t kSockets = 300;
  Loop loop;
  std::list<Echo> echoes;
  size_t heard = 0;
  size_t most_waiting = 0;
  const auto note = [&] {
    const auto waiting = std::ranges::count_if(echoes, [](const Echo& echo) { return echo.socket.has_output(); });
    most_waiting = std::max<size_t>(most_waiting, waiting);
    if (++heard == kSockets) loop.stop();
  };
  while (echoes.size() < kSockets) echoes.emplace_back(loop, note);
  loop.post([&] {
    for (const Echo& echo : echoes) ASSERT_EQ(send(echo.peer.get(), "x", 1, 0), 1);
  });
  loop.run();
  EXPECT_EQ(most_waiting, 64U);
}

// As when requests arrive, and then their backend closes the connections that they are about to take.
TEST(Loop, InputThatIsKnownToWaitIsReadBeforeAnyWrite) {
  constexpr size_t kPairs = 150;
  Loop loop;
  std::list<Echo> clients;
  std::list<Echo> backends;
  size_t heard = 0;
  size_t written_first = 0;
  while (clients.size() < kPairs) {
    Echo& backend = backends.emplace_back(loop, nullptr);
    backend.on_heard = [&] {
      written_first += backend.socket.sent_since_mark() ? 1 : 0;
      if (++heard == kPairs) loop.stop();
    };
    clients.emplace_back(loop, [&] { backend.socket.write("request"); });
  }
  // libevent asks the kernel for few events at first, and for twice as many whenever it got them all.
  for (int round = 0; round < 4; ++round) {
    heard = written_first = 0;
    loop.post([&] {
      for (Echo& backend : backends) backend.socket.mark();
      for (const auto* side : {&clients, &backends}) {
        for (const Echo& echo : *side) ASSERT_EQ(send(echo.peer.get(), "x", 1, 0), 1);
      }
    });
    loop.run();
  }
  EXPECT_EQ(written_first, 0U);
}

struct Outcome final : SocketHandler {
  explicit Outcome(Loop& its_loop) : loop(its_loop) {}
  void on_connected() override { on_error(0); }
  size_t on_data(std::string_view bytes) override { return bytes.size(); }
  void on_eof() override {}
  void on_timeout() override {}
  void on_error(int code) override {
    error = code;
    loop.stop();
  }

  Loop& loop;
  int error = -1;
};

TEST(Dialer, GoesOnToTheNextEndpointAndRemembersIt) {
  const ListenSockets open(loopback(0), {});
  const auto target = std::make_shared<Target>(std::vector{base::Endpoint{.path = "/nonexistent"}, open.endpoint()});
  Loop loop;
  Outcome outcome(loop);
  Socket socket(loop, outcome);
  socket.connect(target, 10s, nullptr);
  loop.run();
  EXPECT_EQ(outcome.error, 0);
  EXPECT_EQ(target->preferred, 1U);
}

TEST(ListenSockets, DoesNotJoinAPortThatIsShared) {
  const ListenSockets first(loopback(0), {.workers = 2});
  EXPECT_THROW(ListenSockets(first.endpoint(), {}), std::system_error);
  EXPECT_NO_THROW(ListenSockets(first.endpoint(), {.exclusive = false}));
}

}  // namespace
}  // namespace ringway::io
