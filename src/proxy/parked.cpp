#include "proxy/parked.h"

#include "proxy/http_session.h"

namespace ringway::proxy {
namespace {

using Ticks = std::chrono::duration<int64_t, std::centi>;
constexpr int64_t kTickMask = (1 << 30) - 1;

Ticks ticks_of(base::Time time) { return std::chrono::floor<Ticks>(time.time_since_epoch()); }

}  // namespace

Parked::Parked(LocalListener& listener, io::Fd fd, const std::optional<base::Ip>& peer, const wire::Silence& silence)
    : Session(listener),
      peer_(peer.value_or(base::Ip())),
      fd_(std::move(fd)),
      since_(ticks_of(listener.context().loop.now() - silence.length).count() & kTickMask),
      has_peer_(peer.has_value()),
      is_new_(silence.is_new) {
  await(listener.settings().timeouts.idle - silence.length);
}

void Parked::await(base::Duration limit) {
  event_.await_input<&Parked::on_ready>(listener().context().loop, fd_.get(), limit, *this);
}

std::optional<Idle> Parked::idle() const {
  const base::Time now = listener().context().loop.now();
  const Ticks whole((ticks_of(now).count() - since_) & kTickMask);
  return Idle{now - base::Time(ticks_of(now) - whole), has_peer_ ? std::optional(peer_) : std::nullopt};
}

void Parked::on_ready(short ready) {
  event_.stop();
  if ((ready & io::kReadable) != 0) {
    HttpSession& session = io::spawn<HttpSession>(listener(), route::Peer{idle()->client});
    session.socket().open(std::move(fd_), &listener().counters().traffic);
    session.start({std::chrono::floor<base::Duration>(idle()->time), is_new_});
  }
  abort();
}

void Parked::abort() {
  event_.stop();
  fd_.close();
  end();
}

}  // namespace ringway::proxy
