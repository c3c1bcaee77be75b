// The model in service. Whatever changes it, the result is one snapshot for the workers and entries in the ledger.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "control/crew.h"
#include "control/ledger.h"
#include "control/model.h"

namespace ringway::control {

class Controller {
 public:
  Controller(io::Loop& loop, unsigned workers);

  // Cannot fail. `done` comes when the workers follow the model and its changes have been measured.
  void commit(Model next, ChangeCause cause, std::function<void(std::vector<PoolReport>)> done);
  // Closes the listeners. Failover goes on while the work in flight ends.
  void stop(base::Duration limit, Crew::Done done);

  const Model& model() const { return model_; }
  Surroundings& surroundings() { return surroundings_; }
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
  Model model_;
  std::unordered_map<const route::BackendState*, Place> places_;
  std::vector<Pool*> changed_;
  io::FunctionTimer publish_timer_;
  Ledger ledger_;
  Crew crew_;
};

}  // namespace ringway::control
