// What a process has learned about its backends, for the one that replaces it. Times are of the machine's own clock,
// which both share.
#pragma once

#include <map>
#include <string>

#include "control/drains.h"
#include "control/health.h"
#include "control/ramps.h"
#include "control/records.h"

namespace ringway::control {

struct BackendMemory {
  std::string address;
  Health::Memory health;
  std::string check_failure;
  std::string ejected_for;  // the label of a base::Cause
  Ramps::Entry ramp;
  Drains::Entry drain;
  base::Time last_pinned;
};

struct PoolMemory {
  base::Time ramp_time;
  std::map<std::string, BackendMemory> backends;
};

// The last good answer for a name, in case DNS is down just then.
struct HostMemory {
  std::string name;
  Records records;
};

struct Memories {
  std::map<std::string, PoolMemory> pools;
  std::vector<HostMemory> hosts;
};

}  // namespace ringway::control
