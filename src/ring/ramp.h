// Slow start by key, over any scheme. A ramping backend admits a key once a second hash of it falls under a threshold
// that rises with time. Until then the key stays where it was, so it moves once.
#pragma once

#include <memory>
#include <vector>

#include "base/clock.h"
#include "ring/placement.h"

namespace ringway::ring {

// By default, one that ended long ago. An ended ramp still matters to those that began while it ran.
struct Ramp {
  base::Time start = base::Time::min();
  base::Time end = base::Time::min();

  bool operator==(const Ramp&) const = default;
};

// The placement at `now`, with a ramp for each backend. Its shares are sampled.
std::shared_ptr<const Placement> with_ramps(std::shared_ptr<const Placement> settled, std::vector<Ramp> ramps,
                                            base::Time now);

}  // namespace ringway::ring
