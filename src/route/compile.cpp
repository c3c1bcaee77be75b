#include "route/compile.h"

#include <algorithm>
#include <unordered_map>

#include "route/pins.h"

namespace ringway::route {
namespace {

std::vector<bool> first_tier(const config::Pool& config) {
  std::vector<bool> first;
  first.reserve(config.backends.size());
  for (const config::Backend& backend : config.backends) first.push_back(backend.tier == 0);
  return first;
}

// Of each source of backends, the best tier that has one to offer serves.
std::vector<bool> find_serving(const Pool& pool) {
  const std::vector<config::Backend>& backends = pool.config->backends;
  std::vector<bool> serving;
  std::unordered_map<uint32_t, uint32_t> best_tier;
  for (ring::Index index = 0; index < backends.size(); ++index) {
    serving.push_back(pool.conditions[index].up && pool.is_active(index));
    if (!serving.back()) continue;
    uint32_t& best = best_tier.try_emplace(backends[index].source, UINT32_MAX).first->second;
    best = std::min(best, backends[index].tier);
  }
  for (ring::Index index = 0; index < backends.size(); ++index) {
    if (serving[index] && backends[index].tier != best_tier[backends[index].source]) serving[index] = false;
  }
  return serving;
}

std::shared_ptr<const ring::Placement> restrict(const Pool& pool, const std::vector<bool>& usable) {
  return std::ranges::count(usable, false) == 0 ? pool.whole : pool.whole->restricted_to(usable);
}

std::shared_ptr<const ring::Placement> ramp_up(const Pool& pool, base::Time now) {
  std::vector<ring::Ramp> ramps;
  bool ramping = false;
  for (ring::Index index = 0; index < pool.conditions.size(); ++index) {
    ramps.push_back(pool.conditions[index].ramp);
    ramping |= pool.serving[index] && ramps.back().end > now;
  }
  return ramping ? ring::with_ramps(pool.settled, std::move(ramps), now) : pool.settled;
}

}  // namespace

std::shared_ptr<const Pool> compile(Pool pool, base::Time now, const Pool* previous) {
  const bool same_ring = previous != nullptr && previous->whole == pool.whole;
  const std::vector<bool> first = first_tier(*pool.config);
  pool.configured = same_ring && first == first_tier(*previous->config) ? previous->configured : restrict(pool, first);

  pool.serving = find_serving(pool);
  pool.serving_weight = 0;
  for (ring::Index index = 0; index < pool.serving.size(); ++index) {
    if (pool.serving[index]) pool.serving_weight += pool.config->backends[index].weight;
  }
  if (pool.serving == first) {
    pool.settled = pool.configured;
  } else {
    pool.settled = same_ring && pool.serving == previous->serving ? previous->settled : restrict(pool, pool.serving);
  }
  pool.live = ramp_up(pool, now);

  if (previous != nullptr && previous->config == pool.config) {
    pool.pins = previous->pins;
  } else {
    pool.pins = pool.config->pin.when == config::Pin::When::never ? nullptr : std::make_shared<Pins>(*pool.config);
  }
  return std::make_shared<const Pool>(std::move(pool));
}

}  // namespace ringway::route
