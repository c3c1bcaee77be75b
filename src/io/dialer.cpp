#include "io/dialer.h"

#include <cerrno>

#include "io/address.h"
#include "io/socket.h"

namespace ringway::io {
namespace {

using namespace std::chrono_literals;

// EADDRNOTAVAIL means that TCP's ports have run out, or that this host has no address of the family. UDP has ports of
// its own, and connecting it sends nothing. EAGAIN means that those have run out too.
bool is_reachable(Address address) {
  const Fd probe(socket(address.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return !probe || connect(probe.get(), address.get(), address.size) == 0 || errno == EAGAIN;
}

}  // namespace

Dialer::Dialer(Socket& socket, std::shared_ptr<const Target> target, base::Duration timeout)
    : Timer(socket.loop()),
      socket_(socket),
      target_(std::move(target)),
      deadline_(loop().now() + timeout),
      index_(target_->preferred.load(std::memory_order_relaxed)),
      untried_(target_->endpoints.size() - 1) {
  dial();
}

void Dialer::abandon() {
  cancel();
  event_.stop();
  fd_.close();
  loop().dispose(*this);
}

void Dialer::dial() {
  Address address = Address::of(target_->endpoints[index_]);
  fd_ = loop().claim(stream_socket(address));
  if (!fd_ || (connect(fd_.get(), address.get(), address.size) != 0 && errno != EINPROGRESS)) {
    error_ = errno;
    if (error_ == EADDRNOTAVAIL && !is_reachable(address)) error_ = ENETUNREACH;
    return start(error_ == EAGAIN ? 5ms : 0ms);
  }
  error_ = 0;
  event_.watch<&Dialer::on_ready>(loop(), fd_.get(), kWritable, *this);
  // An endpoint that stays silent must leave time for the others.
  const auto left = std::chrono::ceil<base::Duration>(deadline_ - loop().now());
  start(untried_ > 0 ? left / 2 : left);
}

void Dialer::on_ready(short /*ready*/) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  conclude(error);
}

void Dialer::on_timer() {
  // A Unix socket with a full queue refuses with EAGAIN where TCP would wait.
  if (error_ == EAGAIN && loop().now() < deadline_) return dial();
  conclude(error_ == 0 || error_ == EAGAIN ? ETIMEDOUT : error_);
}

void Dialer::conclude(int error) {
  event_.stop();
  if (error != 0) {
    fd_.close();
    index_ = (index_ + 1) % target_->endpoints.size();
    target_->preferred.store(index_, std::memory_order_relaxed);
    if (untried_ > 0 && loop().now() < deadline_) {
      --untried_;
      return dial();
    }
  }
  Fd fd = std::move(fd_);
  abandon();
  socket_.on_dialed(std::move(fd), error, target_->endpoints[index_],
                    std::chrono::ceil<base::Duration>(deadline_ - loop().now()));
}

}  // namespace ringway::io
