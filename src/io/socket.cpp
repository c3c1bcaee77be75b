// A socket's life: opening, events, its deadline and closing.
#include "io/socket.h"

#include <sys/socket.h>

#include "io/address.h"
#include "io/calls.h"
#include "io/dialer.h"
#include "io/loop.h"

namespace ringway::io {

Socket::Socket(Loop& loop, SocketHandler& handler) : Timer(loop), handler_(handler) {}

Socket::~Socket() { close(); }

void Socket::open(Fd fd, base::Traffic* traffic) {
  fd_ = std::move(fd);
  traffic_ = traffic;
  fresh_ = true;
  settle_later();
}

void Socket::connect(std::shared_ptr<const Target> target, base::Duration timeout, base::Traffic* traffic,
                     Prelude prelude) {
  output_.append(prelude.header);
  tls_ = std::move(prelude.tls);
  traffic_ = traffic;
  congested_ = true;
  dialer_ = &spawn<Dialer>(*this, std::move(target), timeout);
}

void Socket::on_dialed(Fd fd, int error, const base::Endpoint& endpoint, base::Duration left) {
  dialer_ = nullptr;
  if (error != 0) {
    close();
    return handler_.on_error(error);
  }
  fd_ = std::move(fd);
  if (!tls_) return announce();
  tls_->begin(endpoint.is_unix() ? std::nullopt : std::optional(endpoint.ip), output_);
  start(left);
  flush();
}

void Socket::announce() {
  cancel();
  note_progress();
  handler_.on_connected();
  if (!fd_) return;
  // Whoever has written so far was told to wait.
  congested_ = true;
  flush();
}

std::optional<base::Ends> Socket::ends() const {
  Address source;
  Address destination;
  if (getpeername(fd_.get(), source.get(), &source.size) != 0 ||
      getsockname(fd_.get(), destination.get(), &destination.size) != 0 || !source.ip()) {
    return std::nullopt;
  }
  return base::Ends{{*source.ip(), source.port()}, {*destination.ip(), destination.port()}};
}

void Socket::take_over(Socket& other) {
  other.event_.stop();
  fd_ = std::move(other.fd_);
  traffic_ = other.traffic_;
  input_ = std::move(other.input_);
  output_ = std::move(other.output_);
  pipe_ = std::move(other.pipe_);
  tls_ = std::move(other.tls_);
  error_ = other.error_;
  congested_ = other.congested_;
  eof_ = replay_eof_ = other.eof_;
  replay_input_ = true;
  other.close();
  settle_later();
}

Fd Socket::release() {
  event_.stop();
  Fd fd = std::move(fd_);
  close();
  return fd;
}

void Socket::resume() {
  if (!paused_) return;
  paused_ = false;
  if (!fd_) return;
  note_progress();
  replay_input_ = !input_.empty();
  if (replay_input_ || replay_eof_ || owes_tls_eof()) settle_later();
  update_interest();
}

// Flattened, like `settle`: the kernel leaves no return predictions, so each frame above a system call costs a miss.
[[gnu::flatten]] void Socket::on_ready(short ready) {
  if ((ready & kWritable) != 0) flush();
  if ((ready & kReadable) != 0 && fd_) on_readable();
  loop().catch_up();
}

// Pausing costs nothing until input actually arrives: only then is the interest dropped.
void Socket::on_readable() {
  if (paused_ || eof_) return update_interest();
  // Held input comes first, at the end of the turn; an EOF must not overtake it.
  if (!replay_input_ || input_.empty()) read();
}

void Socket::update_interest() {
  const auto interest = static_cast<short>((paused_ || eof_ ? 0 : kReadable) | (congested_ ? kWritable : 0));
  if (fd_ && interest != event_.interest()) event_.watch<&Socket::on_ready>(loop(), fd_.get(), interest, *this);
}

void Socket::settle_later() {
  if (ticket_ == 0) ticket_ = loop().enqueue(*this);
}

[[gnu::flatten]] void Socket::settle() {
  ticket_ = 0;
  // In a turn that ends early. A request must not go out past a close, or stray bytes, that are known to have come.
  if (event_.is_due(kReadable)) on_readable();
  if (!fd_) return;
  if (output_wanted_) {
    output_wanted_ = false;
    handler_.on_output_wanted();
  }
  if (fd_ && (!congested_ || error_ != 0)) flush();
  // A client's first bytes usually come with its connection.
  if (fd_ && fresh_ && !paused_) read();
  fresh_ = false;
  if (fd_ && replay_input_ && !paused_ && !input_.empty()) deliver({});
  if (fd_ && replay_eof_ && !paused_) {
    replay_eof_ = false;
    handler_.on_eof();
  }
  if (owes_tls_eof() && !paused_) on_read_end(0);
  update_interest();
}

// A peer that answers and then closes on unread input makes our write fail, with its answer still there to be read.
void Socket::fail() {
  while (fd_ && !paused_ && !eof_ && read()) {
  }
  if (!fd_) return;
  const int error = error_;
  close();
  handler_.on_error(error);
}

void Socket::expire_after(base::Duration delay) {
  idle_ms_ = 0;
  start(delay);
}

void Socket::expire_when_idle(base::Duration limit) {
  idle_ms_ = static_cast<uint32_t>(limit.count());
  if (fd_) note_progress();
}

void Socket::note_progress() {
  if (idle_ms_ != 0 && !is_shaking_hands()) start(base::Duration(idle_ms_));
}

void Socket::on_timer() {
  if (is_shaking_hands()) {
    close();
    return handler_.on_error(ETIMEDOUT);
  }
  if (idle_ms_ != 0) {
    if (paused_ && !congested_) return note_progress();
    // The kernel reports room only when much is free, which a slow but steady reader may take long to bring about.
    if (congested_) flush();
    if (running() || !fd_) return;
  }
  handler_.on_timeout();
}

void Socket::close() {
  // Without close_notify, the peer could not tell this from a cut connection.
  if (tls_ && fd_ && error_ == 0 && !has_output()) {
    tls_->say_goodbye(output_);
    if (!output_.empty()) send_to(fd_, output_.view(), MSG_MORE);
  }
  tls_.reset();
  if (dialer_ != nullptr) std::exchange(dialer_, nullptr)->abandon();
  if (ticket_ != 0) loop().withdraw(std::exchange(ticket_, 0));
  if (pipe_) loop().pipes().give_back(std::move(pipe_));
  cancel();
  event_.stop();
  fd_.close();
  input_.clear();
  output_.clear();
  error_ = 0;
  paused_ = eof_ = replay_input_ = replay_eof_ = bulk_ = congested_ = fin_wanted_ = false;
}

void Socket::reset() {
  if (fd_) {
    send_now();
    tls_.reset();
    const linger at_once{1, 0};
    setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }
  close();
}

}  // namespace ringway::io
