// The reader of a pool's backends.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

struct DeclaredBackend {
  Backend settings;
  std::optional<Value> name;     // when given and valid
  std::optional<Value> address;  // when valid
};

// Those that have a name and an address, even if others have problems.
std::optional<std::vector<DeclaredBackend>> backend_list(const Value& value);

}  // namespace ringway::config
