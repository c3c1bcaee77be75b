// The steps from a model that is made to one that is ready.
#include "control/staging.h"

#include "base/log.h"

namespace ringway::control {
namespace {

// Longer than the default timeout of a lookup.
constexpr base::Duration kFirstAnswerLimit = std::chrono::seconds(3);

void log_refusals(const PoolBlueprint& before, const PoolBlueprint& after) {
  for (size_t entry = 0; entry < after.findings.size(); ++entry) {
    const Finding& finding = after.findings[entry];
    // A server that hands out ever different answers is told of once.
    if (!finding.refused || before.findings[entry].refused) continue;
    base::log(base::LogLevel::warning, "pool {}: ignoring the answer for {}: {}", after.name(),
              after.config->discovery[entry].to_string(), finding.reason);
  }
}

}  // namespace

Staging::Staging(Surroundings& surroundings, const Model& current, Background& background,
                 std::function<void(Model)> done)
    : surroundings_(surroundings),
      current_(current),
      background_(background),
      first_answers_(surroundings.loop, [this] { discover(); }),
      admission_(surroundings.loop, [this, done = std::move(done)] { done(*std::exchange(next_, {})); }) {}

const Model& Staging::begin(Model next) {
  next_ = std::move(next);
  if (next_->sources.all_tried()) {
    discover();
  } else {
    first_answers_.start(kFirstAnswerLimit);
  }
  return *next_;
}

void Staging::begin_rediscovery() {
  next_ = current_;
  discover();
}

void Staging::on_answer() {
  if (!first_answers_.running() || !next_->sources.all_tried()) return;
  first_answers_.cancel();
  discover();
}

void Staging::stop() {
  first_answers_.cancel();
  admission_.cancel();
  next_.reset();
}

void Staging::discover() {
  if (!next_->sources.have_news_for(*next_->blueprint)) return admission_.begin(*next_);
  background_.run(
      [blueprint = next_->blueprint, latest = next_->sources.latest()] { return rediscover(*blueprint, latest); },
      [this](std::shared_ptr<const Blueprint> blueprint) { on_rediscovered(std::move(blueprint)); });
}

void Staging::on_rediscovered(std::shared_ptr<const Blueprint> blueprint) {
  if (!next_) return;
  for (size_t pool = 0; pool < blueprint->pools.size(); ++pool) {
    log_refusals(next_->blueprint->pools[pool], blueprint->pools[pool]);
  }
  next_->blueprint = std::move(blueprint);
  make_pools(*next_, current_, surroundings_);
  admission_.begin(*next_);
}

}  // namespace ringway::control
