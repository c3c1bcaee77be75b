// Measuring the pools that have a limit.
#include "control/guard.h"

#include <fmt/core.h>

#include "control/by_name.h"
#include "control/plan.h"

namespace ringway::control {

std::vector<std::string> excessive_moves(const Blueprint& before, const Blueprint& after, const Overrides& overrides) {
  std::vector<std::string> lines;
  const ByName earlier(before.pools, &PoolBlueprint::name);
  for (const PoolBlueprint& pool : after.pools) {
    const PoolBlueprint* old = earlier.find(pool.name());
    if (old == nullptr || old->config == pool.config) continue;
    const std::optional<double> limit = move_limit(*old->config, *pool.config);
    if (!limit) continue;
    if (const std::string_view why = why_unmeasurable(*old->config, *pool.config); !why.empty()) {
      lines.push_back(fmt::format("pools.{}.max_moved: cannot tell what moves, because {}", pool.name(), why));
      continue;
    }
    const PoolOverrides& states = overrides.of(pool.name());
    const double moved = planned_move(with_states(*old->config, states), *old->layout->placement,
                                      with_states(*pool.config, states), *pool.layout->placement);
    if (!moves_too_much(moved, *limit)) continue;
    lines.push_back(fmt::format("pools.{}.max_moved: the reload would move {} of keys, over the limit of {:g}%",
                                pool.name(), percentage(moved), *limit * 100));
  }
  return lines;
}

}  // namespace ringway::control
