// The reader of `listeners`.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

struct DeclaredListener {
  Listener settings;
  // Each is there when it is valid in itself.
  std::optional<Value> listen;
  std::optional<Value> pool;
  std::vector<Value> route_pools;
};

std::optional<std::vector<DeclaredListener>> listener_list(const Value& value);

}  // namespace ringway::config
