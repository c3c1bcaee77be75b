// Both sides of an upgrade: taking over from an old process, and handing over to a new one.
#pragma once

#include "control/flow_passing.h"
#include "control/inheritance.h"
#include "control/predecessors.h"
#include "control/reloader.h"
#include "control/successor.h"

namespace ringway::control {

class SuccessionEvents {
 public:
  // This process is now the one that commands and the service manager deal with.
  virtual void on_in_charge() = 0;
  // Another is, and this one is to finish its connections.
  virtual void on_replaced() = 0;
  virtual void on_told_to_stop() = 0;
  // The old processes have gone, or the new one has all that it needs.
  virtual void on_released() = 0;

 protected:
  ~SuccessionEvents() = default;
};

class Succession {
 public:
  Succession(io::Loop& loop, Launch launch, Controller& controller, Reloader& reloader, SuccessionEvents& events);

  // The steps of start-up. The first comes before a model is made, and the second before it is committed.
  void begin(Inheritance& inheritance);
  void prepare_sockets(const Model& first);
  void on_serving();

  // `force` lifts max_moved. `done` may be empty.
  void upgrade(bool force, Reloader::Done done);
  // Gives up an upgrade that is under way, and refuses later ones.
  void stop();

  // Whether the new process has yet to get the flows and the first report.
  bool is_handing_over() const { return phase_ == Phase::replaced && !next_report_.running(); }
  const std::shared_ptr<const io::ListenSockets>& control_socket() const { return control_; }
  Predecessors& predecessors() { return predecessors_; }

 private:
  enum class Phase { starting, taking_over, in_charge, upgrading, replaced, stopping };

  void take_charge();
  void on_news();
  void on_dismissed();
  std::string_view objection() const;
  void launch();
  proxy::Sockets all_sockets() const;
  void hand_over();
  void send_report();
  void fail(const std::vector<std::string>& problems);

  io::Loop& loop_;
  Launch launch_;
  Controller& controller_;
  Reloader& reloader_;
  SuccessionEvents& events_;
  Phase phase_ = Phase::starting;
  std::shared_ptr<const io::ListenSockets> control_;

  Inheritance* inheritance_ = nullptr;  // until it is in charge
  Predecessors predecessors_;
  std::optional<FlowReceiver> flows_;

  std::optional<Successor> successor_;
  Reloader::Done done_;
  io::FunctionTimer next_report_;
};

}  // namespace ringway::control
