// One version of a pool's configuration with its backends: the rules that span them, and its part of the snapshot.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "control/backend.h"
#include "control/blueprint.h"
#include "control/census.h"
#include "control/drains.h"
#include "control/overrides.h"
#include "control/ramps.h"

namespace ringway::control {

class Pool {
 public:
  // Shares with `previous`, which may be null, the backends whose name and address are unchanged. Until `take_over`
  // those are left alone, so `previous` goes on serving.
  Pool(Surroundings& surroundings, const PoolBlueprint& blueprint, const Pool* previous);
  Pool(const Pool&) = delete;

  // Puts the pool in service. From then on `on_change` is called whenever `take_changes` gains something to give.
  Change take_over(const Pool* previous, std::function<void()> on_change, const PoolOverrides& overrides = {});
  // Takes on other overrides, after `take_changes`. None if no state changes.
  std::optional<Change> override_states(const PoolOverrides& overrides);
  // The changes since the last call, in order, with neighbours of the same cause joined. Brings `view` up to date.
  std::vector<Change> take_changes();
  // Traffic to this backend keeps failing.
  void suspect(size_t index, base::Cause cause);

  PoolMemory remember() const;

  const std::string& name() const { return planned_->name; }
  // Without the states set by command.
  const std::shared_ptr<const config::Pool>& config() const { return planned_; }
  const std::vector<std::shared_ptr<Backend>>& backends() const { return backends_; }
  // The backends that are not shared with the previous version.
  const std::vector<Backend*>& newcomers() const { return newcomers_; }
  const PoolView& view() const { return view_; }
  bool in_service() const { return view_.routing != nullptr; }

 private:
  const BackendMemory* memory_of(const std::string& backend) const;
  void recall_clocks();
  std::vector<ring::Index> unmoved() const;
  void adopt_states(const PoolOverrides& overrides);
  void take_census();
  void admit_newcomers();
  void follow_backends();
  void on_backend_change(size_t index, ChangeCause cause);
  Change& open_change(ChangeCause cause);
  void close_change();
  void pardon_if_empty();
  void end_holds();
  void on_ramp_step();
  void on_drain_deadline();
  void log_completed_drains();
  void compile(Notes& notes);
  std::shared_ptr<const std::vector<route::Backend>> routing_backends() const;
  Notes describe_start(const Pool* previous) const;
  void note_each(Notes& notes, const std::vector<ring::Index>& indexes, std::string_view what) const;

  io::Loop& loop_;
  const PoolMemory* memory_ = nullptr;  // from the process that this one replaces, until `take_over`
  std::shared_ptr<const config::Pool> planned_;
  std::shared_ptr<const config::Pool> commanded_;  // with the states set by command
  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<route::PoolState> state_;
  std::vector<std::shared_ptr<Backend>> backends_;
  std::vector<Backend*> newcomers_;
  std::vector<ring::Index> origins_;  // each backend's index in the previous version, by name, or kNobody

  // What the backends last reported. Kept apart from them so that each change is compiled under its own cause.
  Census census_;
  std::vector<std::shared_ptr<const io::Target>> targets_;

  Ramps ramps_;
  Drains drains_;
  io::FunctionTimer ramp_step_;
  io::FunctionTimer drain_deadline_;
  io::FunctionTimer drain_poll_;

  PoolView view_;
  std::vector<Change> changes_;  // the last is open: it has no `after` yet
  std::function<void()> on_change_;
};

}  // namespace ringway::control
