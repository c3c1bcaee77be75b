// When one backend is checked.
#pragma once

#include "control/probe.h"
#include "control/throttle.h"

namespace ringway::control {

class Checker {
 public:
  Checker(io::Loop& loop, Throttle& throttle, Probe::Done on_result);
  ~Checker() { stop(); }

  // Checks at once and then at every interval, in place of any earlier checking.
  void start(std::shared_ptr<const config::Pool> pool, const config::Address& address,
             std::shared_ptr<const io::Target> target);

 private:
  void stop();
  void launch();
  void on_done(const CheckResult& result);

  Probe::Done on_result_;
  std::shared_ptr<const config::Pool> pool_;
  std::string host_;
  std::shared_ptr<const io::Target> target_;
  std::string authority_;
  base::Time next_due_;
  bool spread_ = false;  // whether the one uneven gap since `start` has been set
  Probe* probe_ = nullptr;
  Throttle::Job job_;
  io::FunctionTimer timer_;
};

// The Host by which a backend is asked for when nothing else names it.
std::string authority_of(const config::Address& address);

}  // namespace ringway::control
