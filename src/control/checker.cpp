// Pacing a backend's checks, out of step with those of the others.
#include "control/checker.h"

#include <cmath>
#include <numbers>

#include "control/alarm.h"

namespace ringway::control {
namespace {

// Fractions from 0 to 1, of which any run is evenly spread.
double next_phase() {
  thread_local double phase = 0;
  phase = std::fmod(phase + std::numbers::phi, 1);
  return phase;
}

std::shared_ptr<const io::Target> at_port(const io::Target& target, uint16_t port) {
  std::vector<base::Endpoint> endpoints = target.endpoints;
  for (base::Endpoint& endpoint : endpoints) endpoint.port = port;
  return std::make_shared<io::Target>(std::move(endpoints));
}

}  // namespace

std::string authority_of(const config::Address& address) {
  return address.endpoint.is_unix() ? "localhost" : address.to_string();
}

Checker::Checker(io::Loop& loop, Throttle& throttle, Probe::Done on_result)
    : on_result_(std::move(on_result)),
      job_(throttle, [this] { launch(); }),
      timer_(loop, [this] { job_.request(); }) {}

void Checker::start(std::shared_ptr<const config::Pool> pool, const config::Address& address,
                    std::shared_ptr<const io::Target> target) {
  stop();
  pool_ = std::move(pool);
  const config::Health& settings = pool_->health;
  if (settings.type == config::Health::Type::none) return;
  config::Address checked = address;
  checked.endpoint.port = settings.port.value_or(address.endpoint.port);
  host_ = address.host;
  authority_ = authority_of(checked);
  target_ = settings.port ? at_port(*target, *settings.port) : std::move(target);
  spread_ = false;
  job_.request_first();
}

void Checker::stop() {
  if (probe_ != nullptr) std::exchange(probe_, nullptr)->cancel();
  job_.release();
  timer_.cancel();
}

void Checker::launch() {
  // First checks come all together, so the gap after them varies, from half an interval to one and a half.
  const double intervals = std::exchange(spread_, true) ? 1 : 0.5 + next_phase();
  next_due_ = timer_.loop().now() + std::chrono::ceil<base::Duration>(pool_->health.interval * intervals);
  probe_ = &Probe::start(timer_.loop(), {*pool_, target_, host_, std::nullopt, pool_->health.timeout}, authority_,
                         [this](const CheckResult& result) { on_done(result); });
}

void Checker::on_done(const CheckResult& result) {
  probe_ = nullptr;
  job_.release();
  set_alarm(timer_, next_due_);
  on_result_(result);
}

}  // namespace ringway::control
