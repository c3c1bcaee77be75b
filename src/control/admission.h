// The wait for the first lookups and checks of a model's new backends, so that they all join the ring in one change.
#pragma once

#include <functional>
#include <vector>

#include "control/model.h"

namespace ringway::control {

class Admission {
 public:
  // `done` is never called from within a call to the admission.
  Admission(io::Loop& loop, std::function<void()> done);

  // `next` must last until `done` or `cancel`, and be committed or dropped then.
  void begin(const Model& next);
  void cancel();

 private:
  void advance();

  std::vector<Backend*> awaited_;
  io::FunctionTimer timer_;
};

}  // namespace ringway::control
