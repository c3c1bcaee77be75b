#include "proxy/place_wait.h"

namespace ringway::proxy {

PlaceWait::~PlaceWait() {
  route::Gate& gate = backend_->state()->gate;
  if (waiting_ && gate.stop_waiting(waiter_)) gate.leave(backend_->cap());
}

bool PlaceWait::join(const config::Capacity& settings) {
  waiter_.wake = [&loop = loop(), weak = weak_from_this()] {
    loop.post([weak] {
      if (const auto self = weak.lock(); self && self->waiting_) self->on_timer();
    });
  };
  waiting_ = backend_->state()->gate.wait(waiter_, backend_->cap(), settings.queue);
  start(settings.wait);
  return waiting_;
}

void PlaceWait::on_timer() {
  cancel();
  waiting_ = false;
  const bool admitted = backend_->state()->gate.stop_waiting(waiter_);
  std::exchange(done_, nullptr)(admitted);
}

}  // namespace ringway::proxy
