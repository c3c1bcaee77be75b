// A pool as commands have left it.
#pragma once

#include "control/overrides.h"

namespace ringway::control {

inline config::Pool with_states(config::Pool pool, const PoolOverrides& overrides) {
  for (config::Backend& backend : pool.backends) {
    if (const auto found = overrides.find(backend.name); found != overrides.end()) backend.state = found->second.state;
  }
  return pool;
}

}  // namespace ringway::control
