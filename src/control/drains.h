// The deadlines of a pool's draining backends, and when a drain is complete. No I/O; time is passed in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "route/snapshot.h"

namespace ringway::control {

// Whether the backend is out of service, with no work left and none to expect. Any thread may call it.
bool is_drained(const route::Pool& pool, ring::Index index, base::Time now);

// How long a backend that is out of service must still go without a pinned request. Any thread may call it.
base::Clock::duration quiet_left(const route::Pool& pool, ring::Index index, base::Time now);

base::Time last_pinned(const route::BackendState& backend);
// For a backend that no worker knows yet. It may hold sessions that an earlier process or another replica pinned.
void presume_pinned(route::BackendState& backend, base::Time now);

class Drains {
 public:
  struct Entry {
    config::State state = config::State::active;
    base::Time since;  // in that state
    bool over = false;
    bool completed = false;

    bool under_way() const { return state != config::State::active && !completed; }
  };

  Drains() = default;
  // Only as a `previous`.
  explicit Drains(std::vector<Entry> entries) : entries_(std::move(entries)) {}
  // For the next version of a pool. `origins` gives each backend's index in `previous`, or kNobody.
  Drains(const config::Pool& pool, const Drains& previous, std::span<const ring::Index> origins, base::Time now);

  // Returns the backends whose deadline has now passed.
  std::vector<ring::Index> expire(base::Time now);
  // Returns the backends that are drained, each once for each time that it leaves service.
  std::vector<ring::Index> take_completed(const route::Pool& pool, base::Time now);

  const Entry& entry(ring::Index index) const { return entries_[index]; }
  bool is_over(ring::Index index) const { return entries_[index].over; }
  std::optional<base::Time> next_deadline() const;
  bool all_completed() const;

 private:
  // Only one that is still to come.
  std::optional<base::Time> deadline_of(const Entry& entry) const;

  std::optional<base::Duration> deadline_;
  std::vector<Entry> entries_;
};

}  // namespace ringway::control
