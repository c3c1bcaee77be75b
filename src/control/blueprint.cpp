// Building the rings that a configuration needs and the previous one does not have.
#include "control/blueprint.h"

#include "control/by_name.h"

namespace ringway::control {
namespace {

PoolBlueprint make_pool(config::Pool pool, const PoolBlueprint* previous) {
  if (previous != nullptr && *previous->config == pool) return *previous;
  Layout layout{pool.ring};
  for (const config::Backend& backend : pool.backends) layout.nodes.push_back({backend.name, backend.weight});
  auto config = std::make_shared<const config::Pool>(std::move(pool));
  if (previous != nullptr && previous->layout->scheme == layout.scheme && previous->layout->nodes == layout.nodes) {
    return {config, previous->layout};
  }
  layout.placement = ring::build(layout.scheme, layout.nodes);
  return {config, std::make_shared<const Layout>(std::move(layout))};
}

}  // namespace

std::shared_ptr<const Blueprint> make_blueprint(config::Config config, const Blueprint& previous) {
  auto blueprint = std::make_shared<Blueprint>();
  const ByName listeners(previous.listeners, &config::Listener::name);
  for (config::Listener& listener : std::exchange(config.listeners, {})) {
    const auto* same = listeners.find(listener.name);
    blueprint->listeners.push_back(
        same != nullptr && **same == listener ? *same : std::make_shared<const config::Listener>(std::move(listener)));
  }
  const ByName pools(previous.pools, &PoolBlueprint::name);
  for (config::Pool& pool : std::exchange(config.pools, {})) {
    const PoolBlueprint* counterpart = pools.find(pool.name);
    blueprint->pools.push_back(make_pool(std::move(pool), counterpart));
  }
  blueprint->settings = std::move(config);
  return blueprint;
}

}  // namespace ringway::control
