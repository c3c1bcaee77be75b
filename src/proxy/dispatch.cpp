#include "proxy/dispatch.h"

#include <algorithm>

#include "route/picker.h"

namespace ringway::proxy {

using base::Cause;
using Blame = base::Consequence::Blame;
using Retry = base::Consequence::Retry;

std::optional<Cause> Dispatch::begin(LocalPool& pool, const route::Traffic& traffic) {
  pool_ = &pool;
  Context& context = pool.context();
  const route::Key key = route::find_key(pool.settings(), traffic, context.key_storage);
  if (key.kind == route::Key::Kind::absent) {
    if (pool.settings().strict) {
      record(Cause::no_key);
      return Cause::no_key;
    }
    pool.counters().keyless.add();
  }
  hash_ = key.kind == route::Key::Kind::found ? pool.routing().configured->hash(key.bytes) : context.random();

  const route::Pick pick = route::pick(pool.routing(), hash_);
  if (pick.backend == ring::kNobody) {
    record(Cause::no_backend);
    return Cause::no_backend;
  }
  if (pick.owner != pick.backend) {
    owner_ = &pool.backend(pick.owner);
    reason_ = pick.reason;
  }
  backend_ = &pool.backend(pick.backend);
  backend_->enter(*this);
  return std::nullopt;
}

bool Dispatch::retry(base::Failure failure, Repeat repeat) {
  const bool repeatable = repeat == Repeat::always || (repeat == Repeat::if_unsent && !failure.sent);
  const Retry where = base::consequence(failure.cause).retry;
  maybe_received_ |= failure.sent;
  needs_new_connection_ |= failure.sent;

  if (where == Retry::same_backend && repeatable) {
    // A new connection cannot be stale, which bounds these retries.
    needs_new_connection_ = true;
  } else {
    record(where == Retry::same_backend ? Cause::closed : failure.cause);
    if (where != Retry::successor || !repeatable || !move_to_successor()) return false;
  }
  pool_->counters().retries.add();
  return true;
}

bool Dispatch::move_to_successor() {
  tried_.push_back(backend_);
  if (std::exchange(maybe_received_, false)) ++receivers_;
  // The first limit keeps a request that crashes backends from visiting them all.
  const config::Retry& limits = pool_->settings().retry;
  if (receivers_ > limits.requests || tried_.size() - receivers_ > limits.connects) return false;

  const ring::Index next = route::pick_again(pool_->routing(), hash_, [this](const route::Backend& candidate) {
    return std::ranges::any_of(tried_, [&](const Ref<LocalBackend>& each) { return each->state() == candidate.state; });
  });
  if (next == ring::kNobody) return false;
  if (!owner_) {
    owner_ = backend_;
    reason_ = route::Remap::retry;
  }
  leave_backend();
  backend_ = &pool_->backend(next);
  backend_->enter(*this);
  return true;
}

void Dispatch::record(Cause cause) {
  const auto index = static_cast<size_t>(cause);
  const Blame blame = base::consequence(cause).blame;
  if (blame == Blame::pool) return pool_->counters().errors[index].add();

  backend_->counters().errors[index].add();
  route::BackendState& state = *backend_->state();
  const config::Passive& limits = pool_->settings().passive;
  if ((blame == Blame::backend_connects && state.connect_errors.extend(limits.connect_errors)) ||
      (blame == Blame::backend_responses && state.timeouts.extend(limits.timeouts))) {
    pool_->context().on_suspect(backend_->state(), cause);
  }
}

void Dispatch::take_over(Dispatch& other) {
  pool_ = other.pool_;
  backend_ = other.backend_;
  hash_ = other.hash_;
  other.leave_backend();
  backend_->enter(*this);
}

void Dispatch::leave_backend() {
  if (is_linked()) backend_->leave(*this);
}

void Dispatch::note_connected() {
  backend_->counters().connections.add();
  backend_->state()->connect_errors.end();
}

void Dispatch::note_served() {
  backend_->state()->timeouts.end();
  if (owner_ && owner_ != backend_) owner_->counters().remapped[static_cast<size_t>(reason_)].add();
}

}  // namespace ringway::proxy
