// Everything that a worker needs to route, as one immutable value. Parts that did not change are shared between
// snapshots, and workers recognise a listener, pool or backend from one to the next by its `state`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "io/target.h"
#include "ring/placement.h"
#include "route/state.h"

namespace ringway::route {

struct Backend {
  std::string name;
  std::string authority;  // the Host of a request that came without one
  // Null until its name has been resolved. Another target ends the keepalive connections to the old one.
  std::shared_ptr<const io::Target> target;
  std::shared_ptr<BackendState> state;
};

struct Pool {
  std::shared_ptr<const config::Pool> config;
  // In the order of the placements' indexes.
  std::shared_ptr<const std::vector<Backend>> backends;
  std::shared_ptr<const ring::Placement> configured;
  // Over the backends that are up. The same object as `configured` when all are.
  std::shared_ptr<const ring::Placement> live;
  std::shared_ptr<PoolState> state;
};

struct Listener {
  std::shared_ptr<const config::Listener> config;
  size_t pool = 0;  // in Snapshot::pools
  std::shared_ptr<ListenerState> state;
};

struct Snapshot {
  std::vector<Listener> listeners;
  std::vector<std::shared_ptr<const Pool>> pools;
  // For work on the listeners and backends that this snapshot no longer has.
  base::Duration grace{};
};

}  // namespace ringway::route
