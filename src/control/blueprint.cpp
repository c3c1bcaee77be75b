// Building the rings and routers that a configuration needs and the previous one does not have.
#include "control/blueprint.h"

#include <algorithm>

#include "control/by_name.h"
#include "route/router.h"

namespace ringway::control {
namespace {

ListenerBlueprint make_listener(config::Listener listener, const ListenerBlueprint* previous) {
  if (previous != nullptr && *previous->config == listener) return *previous;
  auto config = std::make_shared<const config::Listener>(std::move(listener));
  if (previous != nullptr && previous->config->routes == config->routes) return {config, previous->router};
  return {config, config->routes.empty() ? nullptr : std::make_shared<const route::Router>(config->routes)};
}

std::shared_ptr<const Layout> make_layout(const config::Pool& pool, const PoolBlueprint* previous) {
  Layout layout{pool.ring, config::nodes_of(pool.backends)};
  if (previous != nullptr && previous->layout->scheme == layout.scheme && previous->layout->nodes == layout.nodes) {
    return previous->layout;
  }
  layout.placement = ring::build(layout.scheme, layout.nodes);
  return std::make_shared<const Layout>(std::move(layout));
}

PoolBlueprint make_pool(const std::shared_ptr<const config::Pool>& declared, Findings findings,
                        const PoolBlueprint* previous) {
  auto config =
      findings.empty() ? declared : std::make_shared<const config::Pool>(with_discovered(*declared, findings));
  if (previous != nullptr && *previous->config == *config) {
    return {previous->declared, std::move(findings), previous->config, previous->layout};
  }
  return {declared, std::move(findings), config, make_layout(*config, previous)};
}

PoolBlueprint rediscover(const PoolBlueprint& previous, const Answers& latest) try {
  const auto is_known = [](const Finding& finding, const SharedRecords& answer) { return !finding.is_news(answer); };
  if (std::ranges::equal(previous.findings, latest, is_known)) return previous;
  return make_pool(previous.declared, weigh_answers(*previous.declared, previous.findings, latest), &previous);
} catch (const std::exception& failure) {
  PoolBlueprint same = previous;
  for (size_t entry = 0; entry < latest.size(); ++entry) {
    Finding& finding = same.findings[entry];
    if (finding.is_news(latest[entry])) finding = {finding.accepted, latest[entry], failure.what()};
  }
  return same;
}

}  // namespace

std::shared_ptr<const Blueprint> make_blueprint(config::Config config, const Blueprint& previous) {
  auto blueprint = std::make_shared<Blueprint>();
  const ByName listeners(previous.listeners, &ListenerBlueprint::name);
  for (config::Listener& listener : std::exchange(config.listeners, {})) {
    const ListenerBlueprint* old = listeners.find(listener.name);
    blueprint->listeners.push_back(make_listener(std::move(listener), old));
  }
  const ByName pools(previous.pools, &PoolBlueprint::name);
  for (config::Pool& pool : std::exchange(config.pools, {})) {
    const PoolBlueprint* old = pools.find(pool.name);
    Findings findings(pool.discovery.size());
    if (old != nullptr && !findings.empty()) findings = carry_over(*old->declared, old->findings, pool);
    blueprint->pools.push_back(
        make_pool(std::make_shared<const config::Pool>(std::move(pool)), std::move(findings), old));
  }
  blueprint->settings = std::move(config);
  return blueprint;
}

std::shared_ptr<const Blueprint> rediscover(const Blueprint& previous, const std::vector<Answers>& latest) {
  auto blueprint = std::make_shared<Blueprint>(previous);
  for (size_t pool = 0; pool < latest.size(); ++pool) {
    blueprint->pools[pool] = rediscover(previous.pools[pool], latest[pool]);
  }
  return blueprint;
}

}  // namespace ringway::control
