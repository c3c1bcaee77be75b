#include "route/picker.h"

#include <cmath>

namespace ringway::route {
namespace {

using ring::Index;
using ring::kNobody;

Remap why_not(const Pool& pool, uint64_t hash, Index backend) {
  if (!pool.is_active(backend)) return Remap::drain;
  if (!pool.serving[backend]) return Remap::down;
  // Some schemes move keys between the backends that stay, and then nothing is wrong with the owner.
  return pool.settled->owner(hash) == backend ? Remap::ramp : Remap::reshuffle;
}

bool has_room(const Pool& pool, Index index) {
  const config::Spill& spill = *pool.config->spill;
  const unsigned active = (*pool.backends)[index].state->gate.active();
  if (const unsigned cap = cap_of(*pool.config, index); cap != 0 && active >= cap) return false;
  if (active < spill.floor) return true;
  const double total = pool.state->in_flight.load(std::memory_order_relaxed) + 1;
  return active < std::ceil(spill.factor * total * pool.config->backends[index].weight / pool.serving_weight);
}

// Of the backends that stand by for a better tier, the best that is left.
Index pick_standby(const Pool& pool, uint64_t hash, base::FunctionRef<bool(Index)> untried) {
  const auto tier_of = [&](Index index) {
    const bool usable = !pool.serving[index] && pool.conditions[index].up && pool.is_active(index) && untried(index);
    return usable ? pool.config->backends[index].tier : UINT32_MAX;
  };
  uint32_t best = UINT32_MAX;
  for (Index index = 0; index < pool.serving.size(); ++index) best = std::min(best, tier_of(index));
  return best == UINT32_MAX ? kNobody : pool.whole->find(hash, [&](Index index) { return tier_of(index) == best; });
}

}  // namespace

Pick pick(const Pool& pool, uint64_t hash) {
  const Index owner = pool.configured->owner(hash);
  if (pool.live == pool.configured || owner == kNobody) return {owner, owner};

  Index backend = pool.live->owner(hash);
  if (backend == kNobody) {
    if (pool.is_last_resort() && pool.is_active(owner) && (*pool.backends)[owner].target) backend = owner;
  } else if (pool.config->strict) {
    backend = pool.serving[owner] ? owner : kNobody;
  }
  return backend == owner ? Pick{owner, owner} : Pick{backend, owner, why_not(pool, hash, owner)};
}

Pick pick_for_work(const Pool& pool, uint64_t hash, Index pinned) {
  if (pinned != kNobody && pool.takes_pins(pinned)) return {pinned, pinned};

  Pick result = pick(pool, hash);
  if (pinned != kNobody) result = {result.backend, pinned, why_not(pool, hash, pinned)};
  if (!pool.config->spill || result.backend == kNobody || has_room(pool, result.backend)) return result;

  const Index roomy = pool.live->find(hash, [&](Index index) { return has_room(pool, index); });
  if (roomy == kNobody) return result;
  return {roomy, result.owner, result.backend == result.owner ? Remap::spill : result.reason, true};
}

Index pick_again(const Pool& pool, uint64_t hash, base::FunctionRef<bool(const Backend&)> tried) {
  if (pool.config->strict) return kNobody;
  const auto untried = [&](Index index) { return !tried((*pool.backends)[index]); };
  const Index next = pool.live->find(hash, untried);
  return next != kNobody ? next : pick_standby(pool, hash, untried);
}

}  // namespace ringway::route
