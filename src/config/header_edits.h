// The readers of `request_headers`, `response_headers` and `preference_header`.
#pragma once

#include <optional>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

std::optional<HeaderEdits> request_edits(const Value& value);
std::optional<HeaderEdits> response_edits(const Value& value);

// Returns nothing for "off" too.
std::optional<PreferenceHeader> preference_header(const Value& value);

}  // namespace ringway::config
