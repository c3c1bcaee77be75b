// The reader of a file of secrets: a pin's `secret_file`, or the admin port's `token_file`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/value.h"

namespace ringway::config {

// The secrets in the file that `value` names, in order; an empty one for the line "none". No problem quotes the file.
std::optional<std::vector<std::string>> secret_file(const Value& value);

}  // namespace ringway::config
