// Working out what follows from a pool's configuration and the condition of its backends.
#pragma once

#include "route/snapshot.h"

namespace ringway::route {

// Takes a pool with `config`, `backends`, `whole`, `state` and `conditions` set, and fills in the rest, with ramps as
// they stand at `now`. What is unchanged since `previous`, which may be null, is shared with it. Linear in the
// backends.
std::shared_ptr<const Pool> compile(Pool pool, base::Time now, const Pool* previous);

}  // namespace ringway::route
