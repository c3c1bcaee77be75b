// The transitions of a backend's health.
#include "control/health.h"

#include <algorithm>

namespace ringway::control {

void Health::configure(const config::Pool& pool) {
  checked_ = pool.health.type != config::Health::Type::none;
  rise_ = pool.health.rise;
  fall_ = pool.health.fall;
  ejection_length_ = pool.passive.duration;
  backoff_.configure(pool);
  if (!checked_) verdict_ = Verdict::presumed;
}

void Health::on_check(bool passed, base::Time now) {
  const Status before = status();
  const Verdict result = passed ? Verdict::passing : Verdict::failing;
  const bool first = verdict_ == Verdict::none || verdict_ == Verdict::presumed;
  if (first || result == verdict_ || ++contrary_ >= (passed ? rise_ : fall_)) {
    verdict_ = result;
    contrary_ = 0;
  }
  if (ejection_ && checks_end_ejection()) {
    ejection_->passes = passed ? ejection_->passes + 1 : 0;
    if (ejection_->passes >= rise_) ejection_.reset();
  }
  watch_for_flaps(before, now);
}

void Health::presume_up() {
  if (status() == Status::unchecked) verdict_ = Verdict::presumed;
}

void Health::eject(base::Cause cause, base::Time now) {
  if (status() != Status::up) return;
  ejection_ = {now, base::consequence(cause).blame == base::Consequence::Blame::backend_connects};
  watch_for_flaps(Status::up, now);
}

void Health::pardon(base::Time now) {
  const Status before = status();
  ejection_.reset();
  backoff_.release();
  watch_for_flaps(before, now);
}

void Health::on_time(base::Time now) {
  const Status before = status();
  if (const auto due = ejected_until(); due && now >= *due) ejection_.reset();
  if (const auto due = backoff_.held_until(); due && now >= *due) backoff_.release();
  watch_for_flaps(before, now);
}

Health::Status Health::status() const {
  if (!resolved_) return Status::unresolved;
  if (verdict_ == Verdict::none) return Status::unchecked;
  if (verdict_ == Verdict::failing) return Status::failing;
  if (ejection_) return Status::ejected;
  return backoff_.held_until() ? Status::held : Status::up;
}

std::optional<base::Time> Health::deadline() const {
  const auto ejected = ejected_until();
  const auto held = backoff_.held_until();
  if (ejected && held) return std::min(*ejected, *held);
  return ejected ? ejected : held;
}

Health::Memory Health::remember() const {
  return {verdict_,
          contrary_,
          ejection_ ? std::optional(ejection_->since) : std::nullopt,
          ejection_ && ejection_->for_connects,
          fell_by_ejection_,
          backoff_.remember()};
}

void Health::recall(const Memory& memory) {
  if (checked_) verdict_ = memory.verdict;
  contrary_ = memory.contrary;
  if (memory.ejected_since) ejection_ = {*memory.ejected_since, memory.ejected_for_connects};
  fell_by_ejection_ = memory.fell_by_ejection;
  backoff_.recall(memory.backoff);
}

std::optional<base::Time> Health::ejected_until() const {
  if (!ejection_ || checks_end_ejection()) return std::nullopt;
  return ejection_->since + ejection_length_;
}

void Health::watch_for_flaps(Status before, base::Time now) {
  if (status() == before) return;
  if (before == Status::up) {
    fell_by_ejection_ = status() == Status::ejected;
    backoff_.on_down(now);
  } else if (status() == Status::up && before != Status::unchecked) {
    backoff_.on_return(now);
  }
}

}  // namespace ringway::control
