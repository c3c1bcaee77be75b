#include "proxy/local_backend.h"

namespace ringway::proxy {

LocalBackend::LocalBackend(Context& context, const route::Backend& backend)
    : Timer(context.loop), backend_(backend), counters_(backend.state->counters[context.index]) {}

void LocalBackend::update(const route::Backend& backend, const config::Keepalive& keepalive) {
  if (backend.target != backend_.target) {
    ++generation_;
    keepalive_.clear();
    // A retry that is under way may still dial this backend.
    if (backend.target) backend_.target = backend.target;
  }
  backend_.authority = backend.authority;
  keepalive_.configure(keepalive);
}

void LocalBackend::retire(base::Duration grace) {
  ++generation_;
  keepalive_.configure({.max = 0});
  start(grace);
}

void LocalBackend::enter(Work& work) {
  work_.push_back(work);
  counters_.active.add();
}

void LocalBackend::leave(Work& work) {
  work.unlink();
  counters_.active.subtract();
}

void LocalBackend::on_timer() {
  while (!work_.empty()) work_.front().cut();
}

}  // namespace ringway::proxy
