// The reader of a pool's `slow_start`, `spill`, `capacity` and `tunnels`.
#pragma once

#include "config/config.h"
#include "config/mapping.h"

namespace ringway::config {

// `pool` already has its `strict` and its backends.
void read_load_control(Mapping& keys, Pool& pool, bool backends_are_known);

}  // namespace ringway::config
