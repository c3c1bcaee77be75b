// The states that commands have set, which override the file's, and their copy on disk for after a crash.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/blueprint.h"

namespace ringway::control {

struct Override {
  config::State state = config::State::active;
  std::string source;                       // the entry of `discovery` that found the backend, if one did
  std::optional<base::Time> missing_since;  // from that entry's answers
};

// By the backend's name.
using PoolOverrides = std::map<std::string, Override>;

// The pool as commands have left it.
config::Pool with_states(config::Pool pool, const PoolOverrides& overrides);

class Overrides {
 public:
  // Begins with what is in the file, if there is one. One that cannot be read is ignored with a warning.
  explicit Overrides(std::string file);

  const PoolOverrides& of(const std::string& pool) const;
  // `backend` is as the configuration has it. Throws std::system_error, and changes nothing, if it cannot be saved.
  void set(const config::Pool& pool, const config::Backend& backend, config::State state);
  // Forgets those that the next configuration has no use for.
  void follow(const Blueprint& next, base::Time now);
  // For a clean stop.
  void remove_file() const;

 private:
  using ByPool = std::map<std::string, PoolOverrides>;

  void load();
  void save(const ByPool& pools) const;

  std::string file_;
  ByPool pools_;
};

}  // namespace ringway::control
