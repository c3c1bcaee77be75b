// The reader of `pools`.
#pragma once

#include <optional>
#include <vector>

#include "config/backends.h"
#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

struct DeclaredPool {
  Pool settings;
  bool mentions_health = false;
  std::optional<Value> untyped_health;  // when given without its type

  std::vector<DeclaredBackend> backends;  // those of `settings`, with their places in the file
  std::optional<Value> pin;               // when given and valid within the pool
};

// Every pool, even one with problems, so that a listener that names it is not blamed too.
std::optional<std::vector<DeclaredPool>> pool_list(const Value& value);

}  // namespace ringway::config
