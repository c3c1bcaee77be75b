// The reader of a whole file.
#pragma once

#include <optional>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

// The result is fit for use only if no problem was reported.
std::optional<Config> top_level(const Value& root);

}  // namespace ringway::config
