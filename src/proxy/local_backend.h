// One worker's side of a backend: its keepalive connections, its counters and the work that it has in flight.
#pragma once

#include "io/timer.h"
#include "proxy/context.h"
#include "proxy/work.h"
#include "wire/keepalive.h"

namespace ringway::proxy {

class LocalBackend final : public Counted<LocalBackend>, private io::Timer {
 public:
  LocalBackend(Context& context, const route::Pool& pool, ring::Index index);

  // `gated`: the pool spills or caps, so work is counted across the workers too.
  void configure(const route::Pool& pool, ring::Index index, bool gated, bool new_transport);
  void observe(const route::Pool& pool, ring::Index index);
  void retire(base::Duration grace);

  // False at its cap.
  bool try_enter(Work& work);
  // With a place that the gate gave to a waiter.
  void enter_admitted(Work& work);
  void leave(Work& work);
  void replace(Work& old, Work& heir);

  // Makes the work one of its tunnels, or files it anew.
  void file_tunnel(Work& tunnel, bool misplaced, bool movable);
  WorkList take_tunnels();
  // The misplaced ones that rebalancing may close.
  WorkList& movable_tunnels() { return movable_; }

  const std::shared_ptr<route::BackendState>& state() const { return backend_.state; }
  const std::string& name() const { return backend_.name; }
  const std::shared_ptr<const io::Target>& target() const { return backend_.target; }
  const std::string& host() const { return host_; }
  const std::string& authority() const { return backend_.authority; }
  route::BackendCounters& counters() const { return counters_; }
  wire::Keepalive& keepalive() { return keepalive_; }
  unsigned cap() const { return cap_; }
  bool is_up() const { return condition_.up; }
  bool is_active() const { return active_; }
  bool takes_work(bool pinned) const { return !retired_ && condition_.up && (pinned ? takes_pins_ : active_); }
  // Changes whenever connections opened until then must not be used again.
  uint32_t generation() const { return generation_; }

 private:
  void on_timer() override;
  void enter(Work& work);
  void mark(Work& tunnel, bool misplaced);
  void cut_tunnels();

  route::Backend backend_;
  std::string host_;
  std::shared_ptr<route::PoolState> pool_state_;
  route::BackendCounters& counters_;
  route::Condition condition_;
  uint32_t generation_ = 0;
  unsigned cap_ = 0;
  int in_flight_ = 0;
  bool gated_ = false;
  bool active_ = true;
  bool takes_pins_ = true;
  bool retired_ = false;
  wire::Keepalive keepalive_;
  WorkList requests_;  // with the tunnels that are still connecting
  WorkList tunnels_;
  WorkList movable_;
};

}  // namespace ringway::proxy
