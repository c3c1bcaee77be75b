// The reader of a pool's `pin`.
#pragma once

#include <optional>

#include "config/config.h"
#include "config/mapping.h"

namespace ringway::config {

// `pool` already has its name, `key` and `strict`. Returns the value if it is there and has no problem.
std::optional<Value> read_pin(Mapping& keys, Pool& pool, bool key_is_known);

}  // namespace ringway::config
