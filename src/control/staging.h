// What a model goes through before it is committed, none of which can fail: the first answers for its sources, rings
// for the backends that DNS names, and the first checks of its newcomers. Each wait is bounded.
#pragma once

#include <functional>
#include <optional>

#include "control/admission.h"
#include "control/background.h"
#include "control/model.h"

namespace ringway::control {

class Staging {
 public:
  // `current` is the model in service. `done` is never called from within a call to the staging.
  Staging(Surroundings& surroundings, const Model& current, Background& background, std::function<void(Model)> done);

  // One model at a time. Returns it, as it is for now.
  const Model& begin(Model next);
  // The same for the model in service, with the answers that have come.
  void begin_rediscovery();
  // Some lookup has had news.
  void on_answer();
  // For good.
  void stop();

 private:
  void discover();
  void on_rediscovered(std::shared_ptr<const Blueprint> blueprint);

  Surroundings& surroundings_;
  const Model& current_;
  Background& background_;
  std::optional<Model> next_;
  io::FunctionTimer first_answers_;
  Admission admission_;
};

}  // namespace ringway::control
