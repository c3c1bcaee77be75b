// Finds a pool's tunnels that sit away from their key's backend and, if asked to, closes them at a steady pace.
#pragma once

#include "proxy/local_backend.h"

namespace ringway::proxy {

class LocalPool;

class Rebalancer final : private io::Timer {
 public:
  Rebalancer(io::Loop& loop, LocalPool& pool) : Timer(loop), pool_(pool) {}

  // For work that has just become a tunnel.
  void judge(Work& tunnel, LocalBackend& backend);
  // Judges every tunnel again, after a change to the pool. Only a key's hash is kept, so a scheme with another hash
  // leaves the open tunnels where they are.
  void review(bool same_hash);

 private:
  void on_timer() override;
  LocalBackend* next_with_movable();

  LocalPool& pool_;
  size_t cursor_ = 0;
};

}  // namespace ringway::proxy
