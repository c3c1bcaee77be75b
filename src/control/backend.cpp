// Feeding a backend's health with lookups, checks and time.
#include "control/backend.h"

#include <algorithm>

#include "base/log.h"
#include "control/alarm.h"

namespace ringway::control {

using Status = Health::Status;

Backend::Backend(Surroundings& surroundings, std::shared_ptr<const config::Pool> pool, const config::Backend& config,
                 std::shared_ptr<route::BackendState> state)
    : pool_(std::move(pool)),
      address_(config.address),
      routing_{config.name, authority_of(address_), nullptr, std::move(state)},
      health_(*pool_),
      checker_(surroundings.loop, surroundings.checks, [this](const CheckResult& result) { on_check(result); }),
      deadline_(surroundings.loop, [this] { on_deadline(); }) {
  if (address_.host.empty()) {
    aim_at({address_.endpoint});
    return;
  }
  // The target of an SRV record is a full name: the dot keeps search domains off it.
  host_ = surroundings.hosts.find(config.source == 0 ? address_.host : address_.host + '.', Query::addresses);
  host_->subscribe(*this);
  on_host_change();
}

void Backend::configure(std::shared_ptr<const config::Pool> pool) {
  const bool other_checks = pool->health != pool_->health || !config::same_transport(*pool, *pool_);
  // A streak that is already past a lowered limit would never reach it.
  if (pool->passive != pool_->passive) end_streaks();
  pool_ = std::move(pool);
  const Status before = status();
  health_.configure(*pool_);
  if (other_checks && routing_.target) checker_.start(pool_, address_, routing_.target);
  settle(before);
}

void Backend::presume_up() {
  const Status before = status();
  health_.presume_up();
  settle(before);
}

void Backend::eject(base::Cause cause) {
  if (!up()) return;
  ejected_for_ = cause;
  health_.eject(cause, deadline_.loop().now());
  settle(Status::up);
}

void Backend::pardon() {
  const Status before = status();
  health_.pardon(deadline_.loop().now());
  settle(before);
}

void Backend::end_streaks() {
  routing_.state->connect_errors.end();
  routing_.state->timeouts.end();
}

BackendMemory Backend::remember() const {
  return {address_.to_string(), health_.remember(), check_failure_, std::string(base::consequence(ejected_for_).label)};
}

void Backend::recall(const BackendMemory& memory) {
  if (memory.address != address_.to_string()) return;
  const Status before = status();
  health_.recall(memory.health);
  check_failure_ = memory.check_failure;
  const auto* cause = std::ranges::find(base::kConsequences, memory.ejected_for, &base::Consequence::label);
  if (cause != base::kConsequences.end()) ejected_for_ = static_cast<base::Cause>(cause - base::kConsequences.begin());
  settle(before);
}

bool Backend::undecided() const {
  return status() == Status::unresolved ? !host_->tried() : status() == Status::unchecked;
}

std::string Backend::describe() const {
  return up() ? fmt::format("{} is up", routing_.name) : fmt::format("{} is down ({})", routing_.name, cause());
}

std::string Backend::cause() const {
  switch (status()) {
    case Status::unresolved: return address_.host + " is not resolved";
    case Status::unchecked: return "not checked yet";
    case Status::failing: return "check failed: " + check_failure_;
    case Status::ejected: return fmt::format("ejected: {}", base::consequence(ejected_for_).label);
    case Status::held: return "held out for flapping";
    case Status::up: break;
  }
  return {};
}

void Backend::on_host_change() {
  if (const SharedRecords& records = host_->records()) {
    std::vector<base::Endpoint> endpoints;
    for (const base::Ip& ip : records->addresses) endpoints.push_back({ip, address_.endpoint.port});
    if (!routing_.target || routing_.target->endpoints != endpoints) aim_at(std::move(endpoints));
  }
  notify(ChangeCause::dns);
}

void Backend::on_check(const CheckResult& result) {
  const bool passed = result.kind == CheckResult::Kind::passed;
  if (!passed) base::log(base::LogLevel::debug, "pool {}: checking {}: {}", pool_->name, routing_.name, result.reason);
  if (result.kind == CheckResult::Kind::skipped) return;
  if (!passed) check_failure_ = result.reason;
  const Status before = status();
  health_.on_check(passed, deadline_.loop().now());
  settle(before);
}

void Backend::on_deadline() {
  const Status before = status();
  health_.on_time(deadline_.loop().now());
  settle(before);
}

void Backend::aim_at(std::vector<base::Endpoint> endpoints) {
  routing_.target = std::make_shared<io::Target>(std::move(endpoints));
  health_.on_resolved();
  checker_.start(pool_, address_, routing_.target);
}

void Backend::settle(Status before) {
  set_alarm(deadline_, health_.deadline());
  if (status() == before) return;
  if (status() == Status::held) base::log(base::LogLevel::info, "pool {}: {}", pool_->name, describe());
  // Work that failed while it was out is not held against it.
  if (up()) end_streaks();
  notify(ChangeCause::health);
}

void Backend::notify(ChangeCause cause) const {
  if (observer_) observer_(cause);
}

}  // namespace ringway::control
