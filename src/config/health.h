// The reader of a pool's active health check.
#pragma once

#include <optional>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

std::optional<Health> health_check(const Value& value);

}  // namespace ringway::config
