// The model in service. Whatever changes it, the result is one snapshot for the workers and entries in the ledger.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "control/access_file.h"
#include "control/crew.h"
#include "control/ledger.h"
#include "control/model.h"

namespace ringway::control {

class Controller {
 public:
  Controller(io::Loop& loop, unsigned workers, bool awaits_flows, std::string overrides_file);

  // Cannot fail. `done` comes when the workers follow the model and its changes have been measured.
  void commit(Model next, ChangeCause cause, std::function<void(std::vector<PoolReport>)> done);
  // Sets a backend's state by command, at once, whatever is being staged. `done` gets the share of keys that moved,
  // when the workers follow. Throws std::system_error, and changes nothing, if the state cannot be saved.
  void set_state(Pool& pool, size_t index, config::State state, std::function<void(double moved)> done);
  // Closes the listeners. Failover goes on while the work in flight ends.
  void stop(base::Duration limit, Crew::Done done);

  const Model& model() const { return model_; }
  const route::Limits& limits() const { return limits_; }
  Surroundings& surroundings() { return surroundings_; }
  const Overrides& overrides() const { return overrides_; }
  AccessFile& access_file() { return access_file_; }
  Crew& crew() { return crew_; }
  Ledger& ledger() { return ledger_; }

 private:
  struct Place {
    Pool* pool;
    size_t index;
  };

  std::vector<Change> hand_over(const Model& next);
  void on_suspect(const route::BackendState* backend, base::Cause cause);
  void publish_changes();
  void publish();

  Surroundings surroundings_;
  Overrides overrides_;
  AccessFile access_file_;  // outlives the workers, whose last lines it takes
  Model model_;
  route::Limits limits_;
  std::unordered_map<const route::BackendState*, Place> places_;
  std::vector<Pool*> changed_;
  io::FunctionTimer publish_timer_;
  Ledger ledger_;
  Crew crew_;
};

}  // namespace ringway::control
