// The reader of a pool's key sources.
#pragma once

#include <optional>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

std::optional<KeySource> key_source(const Value& value);

}  // namespace ringway::config
