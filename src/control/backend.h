// One backend at one configured address: where that is, and whether it may serve.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "control/change.h"
#include "control/checker.h"
#include "control/health.h"
#include "control/hosts.h"
#include "io/listen.h"

namespace ringway::control {

// What all backends share. It outlives them.
struct Surroundings {
  Surroundings(io::Loop& control_loop, unsigned worker_count, size_t checks_at_once)
      : loop(control_loop), workers(worker_count), checks(loop, checks_at_once), hosts(loop) {}

  io::Loop& loop;
  unsigned workers;
  Throttle checks;
  Hosts hosts;
  // From the process that this one replaces, until it serves; the sockets from systemd too, for good.
  std::map<std::string, PoolMemory> memories;
  std::vector<std::shared_ptr<const io::ListenSockets>> inherited;
};

class Backend final : private HostSubscriber {
 public:
  // Called when `status` or `target` may have changed.
  using Observer = std::function<void(ChangeCause)>;

  // Begins to look up and check at once.
  Backend(Surroundings& surroundings, std::shared_ptr<const config::Pool> pool, const config::Backend& config,
          std::shared_ptr<route::BackendState> state);

  void observe(Observer observer) { observer_ = std::move(observer); }
  // Takes on a reloaded pool's settings, and keeps its health.
  void configure(std::shared_ptr<const config::Pool> pool);
  void presume_up();
  void eject(base::Cause cause);
  void pardon();
  // Lets the workers report it again.
  void end_streaks();

  // Its address and health; the rest is the pool's to add.
  BackendMemory remember() const;
  // Does nothing if the address was another.
  void recall(const BackendMemory& memory);

  const config::Address& address() const { return address_; }
  const route::Backend& routing() const { return routing_; }
  Health::Status status() const { return health_.status(); }
  bool up() const { return status() == Health::Status::up; }
  bool is_ejected() const { return health_.is_ejected(); }
  // Whether its first lookup or check is still to end.
  bool undecided() const;
  // "a is up", "a is down (Connection refused)".
  std::string describe() const;
  // Why it is down; empty if it is up.
  std::string cause() const;

 private:
  void on_host_change() override;
  void on_check(const CheckResult& result);
  void on_deadline();
  void aim_at(std::vector<base::Endpoint> endpoints);
  void settle(Health::Status before);
  void notify(ChangeCause cause) const;

  std::shared_ptr<const config::Pool> pool_;
  config::Address address_;
  route::Backend routing_;
  Health health_;
  std::string check_failure_;
  base::Cause ejected_for_{};
  Observer observer_;
  std::shared_ptr<Host> host_;
  Checker checker_;
  io::FunctionTimer deadline_;
};

}  // namespace ringway::control
