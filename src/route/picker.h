// Which backend serves a key.
#pragma once

#include "base/function_ref.h"
#include "route/snapshot.h"

namespace ringway::route {

struct Pick {
  ring::Index backend = ring::kNobody;
  ring::Index owner = ring::kNobody;  // where it goes when all is well
  Remap reason = Remap::down;         // why the two differ, if they do
  bool spilled = false;
};

// Where the key belongs now, whatever the load.
Pick pick(const Pool& pool, uint64_t hash);

// For new work: its pinned backend if it has one that takes pins, or else where the key belongs or spills to.
Pick pick_for_work(const Pool& pool, uint64_t hash, ring::Index pinned);

// The backend for another attempt, or kNobody. It is the one that inherits the key if those tried are down.
ring::Index pick_again(const Pool& pool, uint64_t hash, base::FunctionRef<bool(const Backend&)> tried);

// The most work that the backend may have in flight; 0 for no cap.
inline unsigned cap_of(const config::Pool& pool, ring::Index index) {
  return pool.backends[index].max_active.value_or(pool.capacity.max_active);
}

}  // namespace ringway::route
