// What a change of configuration would move. Pure, and slow on a large pool.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/config.h"
#include "route/snapshot.h"

namespace ringway::control {

// The pool as its configuration alone describes it: every backend is up but those in `down`. It has no `state`. It
// takes the ring of `similar`, which may be null, if that fits.
std::shared_ptr<const route::Pool> compile_offline(const config::Pool& config, std::span<const ring::Index> down = {},
                                                   const route::Pool* similar = nullptr);

// Whether traffic is known by other keys than before. Only the first source is judged: how much traffic falls back on
// the others is not known here.
bool changes_keys(const config::Pool& before, const config::Pool& after);
// Whether only traffic that falls back on a later source gets other keys, which no figure counts.
bool changes_later_keys(const config::Pool& before, const config::Pool& after);
// Why no figure can be had for this edit before it is in service; empty if one can.
std::string_view why_unmeasurable(const config::Pool& before, const config::Pool& after);
// The max_moved that an edit is held to: the new one or, in case it was lost by accident, the old one.
std::optional<double> move_limit(const config::Pool& before, const config::Pool& after);

// The backend that serves a key as the pool stands, or kNobody while the key waits for its owner.
ring::Index serving_owner(const route::Pool& pool, uint64_t hash);
// Each backend's share of the keys, as the pool stands.
std::vector<double> key_shares(const route::Pool& pool);
// The share of keys that change backend, a changed key source included.
double moved_share(const route::Pool& before, const route::Pool& after);

// The same for two configurations, with their states and with every backend up. Each placement is over all of its
// pool's backends.
double planned_move(const config::Pool& before, const ring::Placement& before_placement, const config::Pool& after,
                    const ring::Placement& after_placement);

// Whether a sampled share is past a limit by more than the sample's error.
bool moves_too_much(double moved, double limit);

struct PoolPlan {
  struct Flow {
    std::string from;  // empty for nobody
    std::string to;
    double share = 0;
  };
  using Shares = std::vector<std::pair<std::string, double>>;

  std::string pool;
  // None for a pool that is new, removed, or has backends from DNS.
  std::optional<double> moved;
  std::optional<double> minimum;
  bool counted = false;     // over the operator's keys, so without a sampling error
  std::vector<Flow> flows;  // largest first
  Shares before;
  Shares after;
};

struct Plan {
  std::vector<PoolPlan> pools;
  std::vector<std::string> warnings;
};

// One of the two may be null. Measured on `keys` if there are any.
PoolPlan plan_pool(const config::Pool* before, const config::Pool* after, std::span<const std::string_view> keys);

}  // namespace ringway::control
