#include "io/acceptor.h"

#include <cerrno>

#include "io/address.h"

namespace ringway::io {
namespace {

constexpr unsigned kAcceptsPerTurn = 64;  // so that a flood of connections does not starve the open ones
constexpr base::Duration kPause{50};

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
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      // The connection stays queued, so watching on would spin.
      event_.stop();
      start(kPause);
      return;
    }
  }
}

}  // namespace ringway::io
