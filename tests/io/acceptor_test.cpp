#include "io/acceptor.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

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

}  // namespace
}  // namespace ringway::io
