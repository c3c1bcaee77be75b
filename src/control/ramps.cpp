// Beginning, stepping and ending ramps.
#include "control/ramps.h"

#include <algorithm>
#include <utility>

namespace ringway::control {
namespace {

constexpr int kSteps = 50;
constexpr base::Clock::duration kShortestStep = std::chrono::milliseconds(100);

}  // namespace

Ramps::Ramps(base::Duration slow_start, const Ramps& previous, std::span<const ring::Index> origins)
    : slow_start_(slow_start), time_(previous.time_) {
  for (const ring::Index origin : origins) {
    entries_.push_back(origin == ring::kNobody ? Entry{} : previous.entries_[origin]);
    if (slow_start_ == base::Duration::zero()) entries_.back().ramp = {};
  }
}

std::vector<ring::Index> Ramps::follow(const std::vector<bool>& usable, base::Time now) {
  // Unless some backend goes on serving, keys have nowhere to wait: it is a cold start.
  bool warm = false;
  for (ring::Index index = 0; index < entries_.size(); ++index) {
    if (!usable[index]) entries_[index] = {};
    warm |= entries_[index].usable;
  }
  if (!any_runs()) {
    for (Entry& entry : entries_) entry.ramp = {};
    time_ = now;
  }
  std::vector<ring::Index> begun;
  for (ring::Index index = 0; index < entries_.size(); ++index) {
    const bool joins = !std::exchange(entries_[index].usable, usable[index]) && usable[index];
    if (!joins || !warm || slow_start_ == base::Duration::zero()) continue;
    entries_[index].ramp = {now, now + slow_start_};
    begun.push_back(index);
  }
  return begun;
}

std::vector<ring::Index> Ramps::step(base::Time now) {
  std::vector<ring::Index> ended;
  for (ring::Index index = 0; index < entries_.size(); ++index) {
    if (runs(entries_[index]) && entries_[index].ramp.end <= now) ended.push_back(index);
  }
  time_ = now;
  return ended;
}

std::optional<base::Time> Ramps::next_step() const {
  std::optional<base::Time> next;
  for (const Entry& entry : entries_) {
    if (!runs(entry)) continue;
    const auto& [start, end] = entry.ramp;
    const base::Time due = std::max(time_, start) + std::max((end - start) / kSteps, kShortestStep);
    next = std::min({next.value_or(end), end, due});
  }
  return next;
}

bool Ramps::any_runs() const {
  return std::ranges::any_of(entries_, [this](const Entry& entry) { return runs(entry); });
}

}  // namespace ringway::control
