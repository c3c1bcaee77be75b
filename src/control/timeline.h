// A pool's latest changes, with what each moved.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "control/change.h"

namespace ringway::control {

struct Event {
  double time = 0;  // Unix time
  ChangeCause cause = ChangeCause::reload;
  Notes notes;
  std::optional<double> moved;  // none for a new pool
};

// Cheap to copy.
class Timeline {
 public:
  // The steps of a ramp are one event, which grows until the pool has no ramp left.
  void add(const Change& change, std::optional<double> moved);
  // The newest first.
  const std::vector<std::shared_ptr<const Event>>& events() const { return events_; }

 private:
  void add_step(const Change& change, double moved);
  void push(Event event);

  std::vector<std::shared_ptr<const Event>> events_;
  std::shared_ptr<const Event> ramp_;  // the one that grows
};

}  // namespace ringway::control
