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
  // These three when given and valid.
  std::optional<Value> weight;
  std::optional<Value> id;
  std::optional<Value> tokens;
};

struct DeclaredSource {
  Discovery settings;
  Value source;
  std::optional<Value> weight;  // when given and valid
};

struct DeclaredBackends {
  std::vector<DeclaredBackend> fixed;
  std::vector<DeclaredSource> discovery;
};

// Those that have a name and an address, or a source, even if others have problems.
std::optional<DeclaredBackends> backend_list(const Value& value);

}  // namespace ringway::config
