// The transitions of a backend's health.
#include "control/health.h"

namespace ringway::control {

void Health::configure(const config::Pool& pool) {
  checked_ = pool.health.type != config::Health::Type::none;
  rise_ = pool.health.rise;
  fall_ = pool.health.fall;
  ejection_length_ = pool.passive.duration;
  if (!checked_) verdict_ = Verdict::presumed;
}

void Health::on_check(bool passed) {
  const Verdict result = passed ? Verdict::passing : Verdict::failing;
  const bool first = verdict_ == Verdict::none || verdict_ == Verdict::presumed;
  if (first || result == verdict_ || ++contrary_ >= (passed ? rise_ : fall_)) {
    verdict_ = result;
    contrary_ = 0;
  }
  if (ejection_ && checks_end_ejection()) {
    ejection_->passes = passed ? ejection_->passes + 1 : 0;
    if (ejection_->passes >= rise_) pardon();
  }
}

void Health::presume_up() {
  if (status() == Status::unchecked) verdict_ = Verdict::presumed;
}

void Health::eject(base::Cause cause, base::Time now) {
  if (status() != Status::up) return;
  ejection_ = {now, base::consequence(cause).blame == base::Consequence::Blame::backend_connects};
}

void Health::on_time(base::Time now) {
  if (const auto due = deadline(); due && now >= *due) pardon();
}

Health::Status Health::status() const {
  if (!resolved_) return Status::unresolved;
  if (verdict_ == Verdict::none) return Status::unchecked;
  if (verdict_ == Verdict::failing) return Status::failing;
  return ejection_ ? Status::ejected : Status::up;
}

std::optional<base::Time> Health::deadline() const {
  if (!ejection_ || checks_end_ejection()) return std::nullopt;
  return ejection_->since + ejection_length_;
}

}  // namespace ringway::control
