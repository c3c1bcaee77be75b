#include "io/acceptor.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "io/address.h"

namespace ringway::io {
namespace {

constexpr unsigned kAcceptsPerTurn = 64;  // so that a flood of connections does not starve the open ones
constexpr base::Duration kPause{50};

// Linux reports a new connection's own error from accept, and has then taken it off the queue.
bool concerns_one_connection(int error) {
  constexpr std::array kErrors{ECONNABORTED, EPROTO, ENOPROTOOPT,  ENETDOWN,
                               ENETUNREACH,  ENONET, EHOSTUNREACH, EHOSTDOWN};
  return std::ranges::count(kErrors, error) > 0;
}

}  // namespace

Acceptor::Acceptor(Loop& loop, int fd, OnAccept on_accept) : Timer(loop), fd_(fd), on_accept_(std::move(on_accept)) {
  on_timer();
}

void Acceptor::accept_queued() { accept(65536); }

void Acceptor::on_ready(short /*ready*/) { accept(kAcceptsPerTurn); }

void Acceptor::on_timer() { event_.watch<&Acceptor::on_ready>(loop(), fd_, kReadable, *this); }

void Acceptor::accept(unsigned most) {
  for (unsigned i = 0; i < most; ++i) {
    Address peer;
    Fd fd(accept4(fd_, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd) {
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
