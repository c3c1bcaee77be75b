#include "proxy/local_backend.h"

#include "route/picker.h"

namespace ringway::proxy {
namespace {

// A short request that began just before a drain's deadline should not fail for it.
constexpr std::chrono::seconds kAfterDeadline{1};

void cut_all(WorkList& list) {
  while (!list.empty()) list.front().cut();
}

}  // namespace

LocalBackend::LocalBackend(Context& context, const route::Pool& pool, ring::Index index)
    : Timer(context.loop),
      backend_((*pool.backends)[index]),
      pool_state_(pool.state),
      counters_(backend_.state->counters[context.index]) {}

void LocalBackend::configure(const route::Pool& pool, ring::Index index, bool gated, bool new_transport) {
  const route::Backend& backend = (*pool.backends)[index];
  if (backend.target != backend_.target || new_transport) {
    ++generation_;
    keepalive_.clear();
    // A retry that is under way may still dial this backend.
    if (backend.target) backend_.target = backend.target;
  }
  host_ = pool.config->backends[index].address.host;
  backend_.authority = backend.authority;
  keepalive_.configure(pool.config->keepalive);
  active_ = pool.is_active(index);

  const int change = (int{gated} - int{gated_}) * in_flight_;
  gated_ = gated;
  cap_ = route::cap_of(*pool.config, index);
  pool_state_->in_flight += change;
  backend_.state->gate.adjust(change, cap_);
}

void LocalBackend::observe(const route::Pool& pool, ring::Index index) {
  takes_pins_ = pool.takes_pins(index);
  const route::Condition& condition = pool.conditions[index];
  const route::Condition before = std::exchange(condition_, condition);
  if (before.up && !condition.up && pool.config->tunnels.close_when_down) cut_tunnels();
  if (before.drain_over == condition.drain_over) return;
  if (!condition.drain_over) return cancel();
  cut_tunnels();
  start(kAfterDeadline);
}

void LocalBackend::retire(base::Duration grace) {
  retired_ = true;
  ++generation_;
  keepalive_.configure({.max = 0});
  start(grace);
}

bool LocalBackend::try_enter(Work& work) {
  if (gated_ && !backend_.state->gate.try_enter(cap_)) return false;
  enter(work);
  return true;
}

void LocalBackend::enter_admitted(Work& work) {
  // A reload may have taken the gate out of use during the wait.
  if (!gated_) backend_.state->gate.leave(cap_);
  enter(work);
}

void LocalBackend::enter(Work& work) {
  requests_.push_back(work);
  ++in_flight_;
  counters_.active.add();
  if (gated_) pool_state_->in_flight.fetch_add(1, std::memory_order_relaxed);
}

void LocalBackend::leave(Work& work) {
  work.unlink();
  mark(work, false);
  --in_flight_;
  counters_.active.subtract();
  if (!gated_) return;
  pool_state_->in_flight.fetch_sub(1, std::memory_order_relaxed);
  backend_.state->gate.leave(cap_);
}

void LocalBackend::replace(Work& old, Work& heir) {
  old.unlink();
  requests_.push_back(heir);
}

void LocalBackend::file_tunnel(Work& tunnel, bool misplaced, bool movable) {
  tunnel.unlink();
  mark(tunnel, misplaced);
  (movable ? movable_ : tunnels_).push_back(tunnel);
}

WorkList LocalBackend::take_tunnels() {
  tunnels_.splice(tunnels_.end(), movable_);
  return std::move(tunnels_);
}

void LocalBackend::mark(Work& tunnel, bool misplaced) {
  if (std::exchange(tunnel.misplaced, misplaced) == misplaced) return;
  misplaced ? counters_.misplaced.add() : counters_.misplaced.subtract();
}

void LocalBackend::cut_tunnels() {
  cut_all(tunnels_);
  cut_all(movable_);
}

void LocalBackend::on_timer() {
  cut_tunnels();
  cut_all(requests_);
}

}  // namespace ringway::proxy
