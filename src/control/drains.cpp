// Keeping the drain clocks, and reading the workers' counters for what is left.
#include "control/drains.h"

#include <algorithm>

namespace ringway::control {

using config::State;
using Counters = route::BackendCounters;

bool is_drained(const route::Pool& pool, ring::Index index, base::Time now) {
  if (pool.is_active(index)) return false;
  const route::BackendState& backend = *(*pool.backends)[index].state;
  // In the order in which work passes through them, so that none slips by between two readings.
  if (backend.gate.queued() > 0 || backend.gate.active() > 0) return false;
  if (backend.in_flight() > 0) return false;
  return quiet_left(pool, index, now) == base::Clock::duration::zero();
}

base::Clock::duration quiet_left(const route::Pool& pool, ring::Index index, base::Time now) {
  const route::BackendState& backend = *(*pool.backends)[index].state;
  if (!pool.pins || pool.config->backends[index].state == State::disabled || pool.conditions[index].drain_over) {
    return {};
  }
  return std::max(last_pinned(backend) + pool.config->drain.quiet, now) - now;
}

base::Time last_pinned(const route::BackendState& backend) {
  return base::Time(base::Duration(backend.counters.largest([](const Counters& c) -> auto& { return c.last_pinned; })));
}

void presume_pinned(route::BackendState& backend, base::Time now) {
  backend.counters[0].last_pinned.set(std::chrono::floor<base::Duration>(now.time_since_epoch()).count());
}

Drains::Drains(const config::Pool& pool, const Drains& previous, std::span<const ring::Index> origins, base::Time now)
    : deadline_(pool.drain.deadline) {
  for (ring::Index index = 0; index < origins.size(); ++index) {
    const Entry old = origins[index] == ring::kNobody ? Entry{} : previous.entries_[origins[index]];
    const State state = pool.backends[index].state;
    const base::Time since = state == old.state ? old.since : now;
    entries_.push_back({.state = state,
                        .since = since,
                        .over = state == State::drain && deadline_ && now >= since + *deadline_,
                        .completed = state != State::active && old.completed});
  }
}

std::vector<ring::Index> Drains::expire(base::Time now) {
  std::vector<ring::Index> expired;
  for (ring::Index index = 0; index < entries_.size(); ++index) {
    if (now < deadline_of(entries_[index]).value_or(base::Time::max())) continue;
    entries_[index].over = true;
    expired.push_back(index);
  }
  return expired;
}

std::vector<ring::Index> Drains::take_completed(const route::Pool& pool, base::Time now) {
  std::vector<ring::Index> completed;
  for (ring::Index index = 0; index < entries_.size(); ++index) {
    if (!entries_[index].under_way() || !is_drained(pool, index, now)) continue;
    entries_[index].completed = true;
    completed.push_back(index);
  }
  return completed;
}

std::optional<base::Time> Drains::next_deadline() const {
  std::optional<base::Time> next;
  for (const Entry& entry : entries_) {
    if (const auto due = deadline_of(entry)) next = std::min(next.value_or(*due), *due);
  }
  return next;
}

bool Drains::all_completed() const { return std::ranges::none_of(entries_, &Entry::under_way); }

std::optional<base::Time> Drains::deadline_of(const Entry& entry) const {
  if (entry.state != State::drain || entry.over || !deadline_) return std::nullopt;
  return entry.since + *deadline_;
}

}  // namespace ringway::control
