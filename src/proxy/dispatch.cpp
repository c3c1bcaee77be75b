#include "proxy/dispatch.h"

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "proxy/place_wait.h"
#include "route/picker.h"

namespace ringway::proxy {

using base::Cause;
using Blame = base::Consequence::Blame;
using Retry = base::Consequence::Retry;

void Dispatch::begin(LocalPool& pool, const route::Traffic& traffic, ring::Index kept) {
  pool_ = &pool;
  pool.counters().started.add();
  Context& context = pool.context();
  if (context.is_out_of_memory()) {
    base::free_spare_blocks();
    if (context.is_out_of_memory()) return refuse(Cause::overloaded);
  }
  const route::Pool& routing = pool.routing();
  const route::Key key = route::find_key(pool.settings(), traffic, context.key_storage);
  keyed_ = key.kind == route::Key::Kind::found;
  const ring::Index pinned =
      routing.pins && traffic.request != nullptr ? read_pin(*traffic.request, key) : ring::kNobody;
  if (key.kind == route::Key::Kind::absent && pinned == ring::kNobody) {
    if (pool.settings().strict) return refuse(Cause::no_key);
    pool.counters().keyless.add();
  }
  hash = keyed_ ? route::hash_of(key, *routing.configured) : context.random();
  if (const unsigned weight = keyed_ ? pool.sampler().next(context.loop.now(), context.random) : 0) {
    routing.state->hot_keys.add(hash, key, weight, context.loop.now());
  }

  const route::Pick pick = route::pick_for_work(routing, hash, kept != ring::kNobody ? kept : pinned);
  if (pick.backend == ring::kNobody) return refuse(Cause::no_backend);
  placed_by = pick.backend == pinned ? PlacedBy::pin
              : !keyed_              ? PlacedBy::chance
              : pick.spilled         ? PlacedBy::spill
                                     : PlacedBy::key;
  if (pick.owner != pick.backend) {
    owner_ = &pool.backend(pick.owner);
    reason_ = pick.reason;
  }
  backend_ = &pool.backend(pick.backend);
  if (placed_by == PlacedBy::pin) note_pin();
  enter(*backend_);
}

ring::Index Dispatch::read_pin(const http::Request& request, const route::Key& key) {
  const route::Pool& routing = pool_->routing();
  const auto [pin, invalid] = route::find_pin(routing, request, key, std::time(nullptr));
  if (invalid) pool_->counters().pins[static_cast<size_t>(route::PinEvent::invalid)].add();
  if (!pin) {
    pin_is_due_ = pool_->settings().pin.when == config::Pin::When::always;
    return ring::kNobody;
  }
  pin_is_due_ = pin->outdated || pin->backend == ring::kNobody || !routing.takes_pins(pin->backend);
  return pin->backend;
}

void Dispatch::enter(LocalBackend& backend) {
  backend_ = &backend;
  if (backend.try_enter(*this)) return make_attempt();
  wait_ = std::make_shared<PlaceWait>(pool_->context().loop, backend, std::bind_front(&Dispatch::on_wait_over, this));
  if (!wait_->join(pool_->settings().capacity)) refuse(Cause::queue_full);
}

void Dispatch::on_wait_over(bool admitted) {
  if (access_) access_->queued += wait_->waited();
  wait_.reset();
  if (admitted) backend_->enter_admitted(*this);
  if (!backend_->takes_work(placed_by == PlacedBy::pin) && move_to_successor()) return;
  admitted ? make_attempt() : refuse(Cause::queue_timeout);
}

void Dispatch::make_attempt() {
  if (access_) ++access_->attempts;
  attempt();
}

void Dispatch::fail_for(Cause cause) {
  note_error(base::consequence(cause).label);
  give_up(cause);
}

void Dispatch::refuse(Cause cause) {
  record(cause);
  fail_for(cause);
}

void Dispatch::retry(base::Failure failure, Repeat repeat) {
  // What is idle makes way, once.
  if (failure.error == EMFILE && repeat != Repeat::never && !std::exchange(made_room_, true) &&
      pool_->context().make_room({route::Limit::descriptors})) {
    return attempt();
  }
  const bool repeatable = repeat == Repeat::always || (repeat == Repeat::if_unsent && !failure.sent);
  const Retry where = base::consequence(failure.cause).retry;
  maybe_received_ |= failure.sent && !failure.crossed;
  needs_new_connection_ |= failure.sent;

  if (where == Retry::same_backend && repeatable) {
    // A new connection cannot be stale, which bounds these retries.
    needs_new_connection_ = true;
    pool_->counters().retries.add();
    return make_attempt();
  }
  record(where == Retry::same_backend ? Cause::closed : failure.cause, failure.echo);
  if (where != Retry::successor || !repeatable || !move_to_successor()) fail_for(failure.cause);
}

bool Dispatch::move_to_successor() {
  tried_.push_back(backend_);
  const bool received = std::exchange(maybe_received_, false);
  if (received) ++receivers_;
  if (tried_.size() - receivers_ > pool_->settings().retry.connects) return false;
  const ring::Index next = find_untried(nullptr);
  if (next == ring::kNobody || (receivers_ > 0 && !may_resend(next, received))) return false;

  if (!owner_) {
    owner_ = backend_;
    reason_ = route::Remap::retry;
  }
  // By the time of the response, the pinned backend may be known to be down.
  pin_is_due_ |= placed_by == PlacedBy::pin;
  if (placed_by == PlacedBy::key) placed_by = PlacedBy::retry;
  pool_->counters().retries.add();
  leave_backend();
  enter(pool_->backend(next));
  return true;
}

ring::Index Dispatch::find_untried(const route::BackendState* also_tried) const {
  return route::pick_again(pool_->routing(), hash, [&](const route::Backend& candidate) {
    return candidate.state.get() == also_tried ||
           std::ranges::any_of(tried_, [&](const Ref<LocalBackend>& each) { return each->state() == candidate.state; });
  });
}

// The request itself may be what made a backend drop it, so it reaches few others, and never the last.
bool Dispatch::may_resend(ring::Index next, bool first_time) {
  const config::Retry& limits = pool_->settings().retry;
  if (receivers_ > limits.requests || find_untried(pool_->backend(next).state().get()) == ring::kNobody) return false;
  if (!first_time) return true;
  route::PoolState& state = *pool_->routing().state;
  const uint64_t requests = state.counters.sum([](const route::PoolCounters& each) -> auto& { return each.started; });
  if (state.retry_budget.draw(limits.budget, requests)) return true;
  pool_->counters().retries_denied.add();
  return false;
}

void Dispatch::record(Cause cause, bool echo) {
  const auto index = static_cast<size_t>(cause);
  const Blame blame = base::consequence(cause).blame;
  if (blame == Blame::pool) return pool_->counters().errors[index].add();

  backend_->counters().errors[index].add();
  if (echo) return;
  route::BackendState& state = *backend_->state();
  const config::Passive& limits = pool_->settings().passive;
  if ((blame == Blame::backend_connects && state.connect_errors.extend(limits.connect_errors)) ||
      (blame == Blame::backend_responses && state.timeouts.extend(limits.timeouts))) {
    pool_->context().on_suspect(backend_->state(), cause);
  }
}

wire::Dial Dispatch::dial(const route::Peer& peer, base::FunctionRef<std::optional<base::Ends>()> ends) const {
  const config::Pool& settings = pool_->settings();
  std::optional<base::Ends> client;
  if (settings.proxy_protocol) client = peer.details && peer.details->claimed ? peer.details->claimed : ends();
  return {settings, backend_->target(),        backend_->host(),
          client,   settings.timeouts.connect, &backend_->counters().traffic};
}

void Dispatch::take_over(Dispatch& other) {
  pool_ = other.pool_;
  backend_ = other.backend_;
  hash = other.hash;
  placed_by = other.placed_by;
  owner_ = other.owner_;
  reason_ = other.reason_;
  access_ = std::move(other.access_);
  backend_->replace(other, *this);
}

void Dispatch::leave_backend() {
  wait_.reset();
  if (is_linked()) backend_->leave(*this);
}

void Dispatch::log_access(AccessLog& log) {
  if (!access_) return;
  AccessLog::Outcome outcome;
  if (pool_) outcome.pool = pool_->settings().name;
  if (backend_) outcome = {outcome.pool, backend_->name(), reason()};
  log.end(*std::exchange(access_, nullptr), outcome);
}

std::string_view Dispatch::reason() const {
  if (owner_ && owner_ != backend_) return route::kRemapLabels[static_cast<size_t>(reason_)];
  return placed_by == PlacedBy::pin ? "pin" : placed_by == PlacedBy::chance ? "random" : "owner";
}

void Dispatch::note_connected() {
  if (access_) access_->connected = pool_->context().loop.now();
  backend_->counters().connections.add();
  backend_->state()->connect_errors.end();
}

void Dispatch::note_served() {
  backend_->counters().served.add();
  backend_->state()->timeouts.end();
  if (owner_ && owner_ != backend_) {
    owner_->counters().remapped[static_cast<size_t>(reason_)].add();
  } else if (placed_by == PlacedBy::pin) {
    backend_->counters().pinned.add();
  }
}

void Dispatch::note_pin() {
  const auto now = std::chrono::duration_cast<base::Duration>(pool_->context().loop.now().time_since_epoch());
  backend_->counters().last_pinned.set(static_cast<uint64_t>(now.count()));
}

}  // namespace ringway::proxy
