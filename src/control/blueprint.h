// A configuration with its rings and routers built: all the slow work of a reload, as a value that any thread may make
// and read.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "control/change.h"
#include "control/discovery.h"

namespace ringway::control {

struct ListenerBlueprint {
  const std::string& name() const { return config->name; }

  std::shared_ptr<const config::Listener> config;
  std::shared_ptr<const route::Router> router;  // null if it has no routes
};

struct PoolBlueprint {
  const std::string& name() const { return config->name; }

  std::shared_ptr<const config::Pool> declared;  // as in the file
  Findings findings;
  std::shared_ptr<const config::Pool> config;  // as it runs: with the backends that were found
  std::shared_ptr<const Layout> layout;
};

struct Blueprint {
  config::Config settings;  // without its listeners and pools
  std::vector<ListenerBlueprint> listeners;
  std::vector<PoolBlueprint> pools;
};

// What is equal in `previous` is shared with it, so that comparing pointers tells what changed. Its pools keep what
// they had found in DNS. Throws std::runtime_error if that no longer fits.
std::shared_ptr<const Blueprint> make_blueprint(config::Config config, const Blueprint& previous);

// The same configuration with the latest answers, which are given for each pool. Those that cannot be used are refused.
std::shared_ptr<const Blueprint> rediscover(const Blueprint& previous, const std::vector<Answers>& latest);

}  // namespace ringway::control
