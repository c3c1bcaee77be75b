// A configuration with its rings built: all the slow work of a reload, as a value that any thread may make and read.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "control/change.h"

namespace ringway::control {

struct PoolBlueprint {
  const std::string& name() const { return config->name; }

  std::shared_ptr<const config::Pool> config;
  std::shared_ptr<const Layout> layout;
};

struct Blueprint {
  config::Config settings;  // without its listeners and pools
  std::vector<std::shared_ptr<const config::Listener>> listeners;
  std::vector<PoolBlueprint> pools;
};

// What is equal in `previous` is shared with it, so that comparing pointers tells what changed.
std::shared_ptr<const Blueprint> make_blueprint(config::Config config, const Blueprint& previous);

}  // namespace ringway::control
