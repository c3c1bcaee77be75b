#include "proxy/rebalancer.h"

#include "proxy/local_pool.h"
#include "route/picker.h"

namespace ringway::proxy {

using PlacedBy = Work::PlacedBy;

void Rebalancer::judge(Work& tunnel, LocalBackend& backend) {
  bool misplaced = false;
  if (tunnel.placed_by != PlacedBy::pin && tunnel.placed_by != PlacedBy::chance) {
    const ring::Index home = route::pick(pool_.routing(), tunnel.hash).backend;
    misplaced = home != ring::kNobody && &pool_.backend(home) != &backend;
  }
  // One that spilled or was retried would only be so again, and a backend that drains was promised its connections.
  const bool movable = misplaced && tunnel.placed_by == PlacedBy::key && backend.is_active();
  backend.file_tunnel(tunnel, misplaced, movable);
  if (movable && pool_.settings().tunnels.rebalance > 0 && !running()) start({});
}

void Rebalancer::review(bool same_hash) {
  cancel();
  for (size_t index = 0; index < pool_.size(); ++index) {
    WorkList tunnels = pool_.backend(index).take_tunnels();
    while (!tunnels.empty()) {
      Work& tunnel = tunnels.front();
      // The change may be its owner's recovery.
      if (tunnel.placed_by == PlacedBy::retry) tunnel.placed_by = PlacedBy::key;
      if (!same_hash && tunnel.placed_by != PlacedBy::pin) tunnel.placed_by = PlacedBy::chance;
      judge(tunnel, pool_.backend(index));
    }
  }
}

LocalBackend* Rebalancer::next_with_movable() {
  for (size_t left = pool_.size(); left > 0; --left, ++cursor_) {
    LocalBackend& backend = pool_.backend(cursor_ % pool_.size());
    if (!backend.movable_tunnels().empty()) return &backend;
  }
  return nullptr;
}

// The workers share the pace: whoever moves the pool's clock on by one gap closes one tunnel.
void Rebalancer::on_timer() {
  // Timers are coarse, so a fast pace is allowed to catch up by this much.
  constexpr base::Duration kSlack{10};
  const std::chrono::duration<double> seconds(std::min(1 / pool_.settings().tunnels.rebalance, 1e6));
  const auto gap = std::chrono::duration_cast<base::Clock::duration>(seconds);
  const base::Time now = loop().now();
  std::atomic<base::Time>& clock = pool_.routing().state->last_rebalance;
  while (LocalBackend* backend = next_with_movable()) {
    base::Time last = clock;
    if (last + gap > now) return start(std::chrono::ceil<base::Duration>(last + gap - now));
    if (!clock.compare_exchange_strong(last, std::max(last + gap, now - kSlack))) continue;
    backend->counters().rebalanced.add();
    backend->movable_tunnels().front().cut();
  }
}

}  // namespace ringway::proxy
