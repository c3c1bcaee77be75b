// Everything that a worker needs to route, as one immutable value. Parts that did not change are shared between
// snapshots, and workers recognise a listener, pool or backend from one to the next by its `state`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "io/line_writer.h"
#include "io/target.h"
#include "ring/placement.h"
#include "ring/ramp.h"
#include "route/state.h"

namespace ringway::route {

struct Backend {
  std::string name;
  std::string authority;  // the Host of a request that came without one
  // Null until its name has been resolved. Another target ends the keepalive connections to the old one.
  std::shared_ptr<const io::Target> target;
  std::shared_ptr<BackendState> state;
};

// What has happened to a backend, as far as routing cares.
struct Condition {
  bool up = true;
  bool drain_over = false;  // it is draining, and the deadline has passed
  ring::Ramp ramp;

  bool operator==(const Condition&) const = default;
};

class Pins;
class Router;

// Made by route::compile. Its lists are all in the order of the placements' indexes, `config->backends` too.
struct Pool {
  std::shared_ptr<const config::Pool> config;
  std::shared_ptr<const std::vector<Backend>> backends;
  std::shared_ptr<const ring::Placement> whole;  // over every backend
  std::shared_ptr<PoolState> state;
  std::vector<Condition> conditions;

  // Where keys go when all is well: `whole` without the standby tiers.
  std::shared_ptr<const ring::Placement> configured;
  // The backends that take unpinned keys: up, active, and not standing by.
  std::vector<bool> serving;
  double serving_weight = 0;
  // Over those, without and with the ramps. Each is the same object as the one before when there is no difference.
  std::shared_ptr<const ring::Placement> settled;
  std::shared_ptr<const ring::Placement> live;
  std::shared_ptr<const Pins> pins;  // null if the pool does not pin

  bool is_active(ring::Index index) const { return config->backends[index].state == config::State::active; }
  // All are down, and are tried anyway.
  bool is_last_resort() const { return serving_weight == 0 && config->when_all_down == config::WhenAllDown::try_owner; }
  bool takes_pins(ring::Index index) const {
    const bool worth_trying = conditions[index].up || (is_last_resort() && (*backends)[index].target);
    return worth_trying && !conditions[index].drain_over && config->backends[index].state != config::State::disabled;
  }
};

constexpr size_t kNoPool = SIZE_MAX;

struct Listener {
  std::shared_ptr<const config::Listener> config;
  size_t pool = kNoPool;  // in Snapshot::pools
  std::shared_ptr<ListenerState> state;
  std::shared_ptr<const Router> router;  // null if it has no routes
  std::vector<size_t> route_pools;       // for each of `config->routes`
};

struct Snapshot {
  std::vector<Listener> listeners;
  std::vector<std::shared_ptr<const Pool>> pools;
  // For work on the listeners and backends that this snapshot no longer has.
  base::Duration grace{};
  Limits limits;
  std::shared_ptr<io::LineWriter> access_log;  // null when it is off
  config::AccessLog::Format access_format{};
};

}  // namespace ringway::route
