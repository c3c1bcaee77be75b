// Which backend serves a key.
#pragma once

#include "base/function_ref.h"
#include "route/snapshot.h"

namespace ringway::route {

struct Pick {
  ring::Index backend = ring::kNobody;
  ring::Index owner = ring::kNobody;  // where the key goes when all is well
  Remap reason = Remap::down;         // why the two differ, if they do
};

Pick pick(const Pool& pool, uint64_t hash);

// The backend for another attempt, or kNobody. It is the one that inherits the key if those tried are down.
ring::Index pick_again(const Pool& pool, uint64_t hash, base::FunctionRef<bool(const Backend&)> tried);

}  // namespace ringway::route
