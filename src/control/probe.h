// One active check of one backend.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "config/config.h"
#include "io/loop.h"
#include "io/target.h"
#include "io/timer.h"
#include "wire/dial.h"

namespace ringway::control {

struct CheckResult {
  // A check is `skipped` when this process lacks the means for it, which says nothing about the backend.
  enum class Kind { passed, failed, skipped };

  Kind kind = Kind::passed;
  std::string reason;
};

CheckResult result_of(const base::Failure& failure);

// Disposes of itself once it has reported or been cancelled.
class Probe : public io::Disposable {
 public:
  using Done = std::function<void(const CheckResult&)>;

  // `done` is never called from within this call. `authority` is the Host of an HTTP check that sets none.
  static Probe& start(io::Loop& loop, const wire::Dial& dial, std::string_view authority, Done done);
  void cancel();

 protected:
  Probe(io::Loop& loop, base::Duration timeout, Done done);
  void report(const CheckResult& result);

 private:
  virtual void close() = 0;
  virtual void on_deadline();

  Done done_;
  io::FunctionTimer deadline_;
};

}  // namespace ringway::control
