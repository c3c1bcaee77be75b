// What the loader reads from YAML's spelling itself, where yaml-cpp's events and errors leave it out.
#pragma once

#include <cstddef>
#include <string_view>

#include "config/problems.h"

namespace ringway::config {

bool is_json(std::string_view text);

// The double-quoted scalar that starts `text`, quotes and escapes included, or nothing for any other value.
std::string_view double_quoted(std::string_view text);

// yaml-cpp's complaint, restated as the slip that most likely caused it. All is well up to `last_value`.
Problem explain_syntax_error(std::string_view text, size_t last_value, const Problem& complaint);

}  // namespace ringway::config
