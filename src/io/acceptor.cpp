#include "io/acceptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "io/address.h"

namespace ringway::io {
namespace {

constexpr unsigned kAcceptsPerTurn = 64;  // so that a flood of connections does not starve the open ones
constexpr base::Duration kPause{50};
// So many connections within one review are a rush, in which accepting is deferred.
constexpr base::Duration kReview{1000};
constexpr unsigned kManyPerReview = 500;

// Linux reports a new connection's own error from accept, and has then taken it off the queue.
bool concerns_one_connection(int error) {
  constexpr std::array kErrors{ECONNABORTED, EPROTO, ENOPROTOOPT,  ENETDOWN,
                               ENETUNREACH,  ENONET, EHOSTUNREACH, EHOSTDOWN};
  return std::ranges::count(kErrors, error) > 0;
}

// An accept that finds nothing has made a socket and thrown it away, which costs several times as much as asking.
bool is_readable(int fd) {
  pollfd wanted{fd, POLLIN, 0};
  return poll(&wanted, 1, 0) > 0;
}

}  // namespace

Acceptor::Acceptor(Loop& loop, int fd, OnAccept on_accept)
    : Timer(loop), fd_(fd), on_accept_(std::move(on_accept)), review_(loop, [this] { review_pace(); }) {
  on_timer();
}

void Acceptor::set_client_speaks_first(bool speaks_first) {
  if (std::exchange(client_speaks_first_, speaks_first) != speaks_first) review_pace();
}

void Acceptor::review_pace() {
  const int seconds = std::exchange(recent_, 0) >= kManyPerReview && client_speaks_first_ == true ? 1 : 0;
  // Each time, since another worker or process may have the socket too. A Unix socket refuses it.
  setsockopt(fd_, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
  seconds > 0 ? review_.start(kReview) : review_.cancel();
}

void Acceptor::accept_queued() { accept(65536); }

void Acceptor::on_ready(short /*ready*/) { accept(kAcceptsPerTurn); }

void Acceptor::on_timer() { event_.watch<&Acceptor::on_ready>(loop(), fd_, kReadable, *this); }

void Acceptor::accept(unsigned most) {
  for (unsigned i = 0; i < most && (i == 0 || is_readable(fd_)); ++i) {
    Address peer;
    Fd fd(accept4(fd_, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd) {
      if (!review_.running()) review_.start(kReview);
      if (++recent_ == kManyPerReview) review_pace();
      on_accept_(std::move(fd), peer.ip());
    } else if (errno == EAGAIN) {
      return;
    } else if (!concerns_one_connection(errno)) {
      // The socket stays readable, so watching on would spin.
      event_.stop();
      start(kPause);
      return;
    }
  }
}

}  // namespace ringway::io
