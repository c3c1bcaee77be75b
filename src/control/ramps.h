// Which of a pool's backends are in their slow start, and when the next step is due. No I/O; time is passed in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ring/ramp.h"

namespace ringway::control {

class Ramps {
 public:
  struct Entry {
    bool usable = false;
    ring::Ramp ramp;
  };

  Ramps() = default;
  // Only as a `previous`.
  Ramps(std::vector<Entry> entries, base::Time time) : entries_(std::move(entries)), time_(time) {}
  // For the next version of a pool. `origins` gives each backend's index in `previous`, or kNobody.
  Ramps(base::Duration slow_start, const Ramps& previous, std::span<const ring::Index> origins);

  // Takes which backends are up and active now, and returns those whose ramp begins.
  std::vector<ring::Index> follow(const std::vector<bool>& usable, base::Time now);
  // Returns those whose ramp ends.
  std::vector<ring::Index> step(base::Time now);

  const ring::Ramp& operator[](ring::Index index) const { return entries_[index].ramp; }
  const Entry& entry(ring::Index index) const { return entries_[index]; }
  // How far the ramps have got. Only a step advances it, so what a ramp moves is not put down to other changes.
  base::Time time() const { return time_; }
  std::optional<base::Time> next_step() const;

 private:
  bool runs(const Entry& entry) const { return entry.ramp.end > time_; }
  bool any_runs() const;

  base::Duration slow_start_{};
  std::vector<Entry> entries_;
  base::Time time_;
};

}  // namespace ringway::control
