// The reader of a listener's `routes`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

struct DeclaredRoutes {
  std::vector<Route> settings;
  std::vector<Value> pools;  // the references that are valid in themselves
};

std::optional<DeclaredRoutes> route_list(const Value& value, Protocol protocol);

// The `pool` of a listener or route. Whether it is a good name is judged once, where the pool is declared.
std::optional<std::string> pool_reference(const Value& value);

}  // namespace ringway::config
