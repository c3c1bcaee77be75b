#include "io/acceptor.h"

#include <gtest/gtest.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "io/address.h"
#include "io/listen.h"
#include "io/loop.h"

namespace ringway::io {
namespace {

// Whoever passed the socket on may shut it down. It is then always ready, and accept fails with EINVAL.
TEST(Acceptor, RestsAfterAnErrorThatWouldRepeat) {
  Loop loop;
  const ListenSockets sockets({*base::Ip::parse("127.0.0.1"), 0}, {.workers = 1});
  Acceptor acceptor(loop, sockets.fd(0), [](Fd, const std::optional<base::Ip>&) { FAIL(); });
  const auto watched = [&] { return event_base_get_num_events(loop.base(), EVENT_BASE_COUNT_ADDED); };
  const int before = watched();
  acceptor.accept_queued();
  EXPECT_EQ(watched(), before);
  ASSERT_EQ(shutdown(sockets.fd(0), SHUT_RDWR), 0);
  acceptor.accept_queued();
  EXPECT_EQ(watched(), before - 1);
}

// The loop never runs, so all of them fall within one second.
TEST(Acceptor, DefersFromTheFiveHundredthConnection) {
  Loop loop;
  const ListenSockets sockets({*base::Ip::parse("127.0.0.1"), 0}, {.workers = 1});
  int accepted = 0;
  Acceptor acceptor(loop, sockets.fd(0), [&](Fd, const std::optional<base::Ip>&) { ++accepted; });
  acceptor.set_client_speaks_first(true);
  Address address = Address::of(sockets.endpoint());
  for (int count = 1; count <= 500; ++count) {
    const Fd client(socket(AF_INET, SOCK_STREAM, 0));
    ASSERT_EQ(connect(client.get(), address.get(), address.size), 0);
    while (accepted < count) acceptor.accept_queued();
    int seconds = 0;
    socklen_t size = sizeof seconds;
    ASSERT_EQ(getsockopt(sockets.fd(0), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, &size), 0);
    ASSERT_EQ(seconds > 0, count == 500) << count;
  }
}

}  // namespace
}  // namespace ringway::io
