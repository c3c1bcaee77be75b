#include "route/picker.h"

namespace ringway::route {

Pick pick(const Pool& pool, uint64_t hash) {
  const ring::Index owner = pool.configured->owner(hash);
  if (pool.live == pool.configured) return {owner, owner};

  const ring::Index backend = pool.live->owner(hash);
  if (backend == ring::kNobody) {
    const bool try_owner = pool.config->when_all_down == config::WhenAllDown::try_owner && owner != ring::kNobody &&
                           (*pool.backends)[owner].target;
    return {try_owner ? owner : ring::kNobody, owner};
  }
  if (!pool.config->strict || backend == owner) return {backend, owner};
  // Modulo moves keys between healthy backends too, so the owner may well be up.
  return {pool.live->find(hash, [owner](ring::Index index) { return index == owner; }), owner};
}

ring::Index pick_again(const Pool& pool, uint64_t hash, base::FunctionRef<bool(const Backend&)> tried) {
  if (pool.config->strict) return ring::kNobody;
  return pool.live->find(hash, [&](ring::Index index) { return !tried((*pool.backends)[index]); });
}

}  // namespace ringway::route
