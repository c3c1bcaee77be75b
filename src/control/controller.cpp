// Committing models and publishing their changes.
#include "control/controller.h"

#include <algorithm>

#include "control/by_name.h"
#include "control/limits.h"
#include "control/process.h"

namespace ringway::control {
namespace {

// Checks of backends that hang must leave descriptors for the admin port and reloads.
size_t checks_at_once() { return std::max<size_t>(reserved_descriptors(descriptor_limit()) / 2, 1); }

}  // namespace

Controller::Controller(io::Loop& loop, unsigned workers, bool awaits_flows, std::string overrides_file)
    : surroundings_(loop, workers, checks_at_once()),
      overrides_(std::move(overrides_file)),
      publish_timer_(loop, [this] { publish_changes(); }),
      ledger_(loop, [this](Crew::Done done) { crew_.when_applied(std::move(done)); }),
      crew_(loop, workers, awaits_flows,
            [this](const auto& backend, base::Cause cause) { on_suspect(backend.get(), cause); }) {}

void Controller::commit(Model next, ChangeCause cause, std::function<void(std::vector<PoolReport>)> done) {
  // What came before the commit is not put down to it.
  publish_changes();
  overrides_.follow(*next.blueprint, surroundings_.loop.now());
  std::vector<Change> changes = hand_over(next);
  model_ = std::move(next);
  limits_ = work_out_limits(model_.blueprint->settings.limits, descriptor_limit(), usable_memory());
  places_.clear();
  for (const auto& pool : model_.pools) {
    for (size_t index = 0; index < pool->backends().size(); ++index) {
      places_[pool->backends()[index]->routing().state.get()] = {pool.get(), index};
    }
  }
  publish();

  auto reports = std::make_shared<std::vector<PoolReport>>();
  for (Change& change : changes) {
    change.cause = cause;
    ledger_.record(std::move(change), [reports](const PoolReport& report) { reports->push_back(report); });
  }
  ledger_.when_settled([this, reports, done = std::move(done)] { crew_.when_applied([=] { done(*reports); }); });
}

std::vector<Change> Controller::hand_over(const Model& next) {
  std::vector<Change> changes;
  const ByName earlier(model_.pools, &Pool::name);
  for (const auto& pool : next.pools) {
    const std::shared_ptr<Pool>* old = earlier.find(pool->name());
    if (old != nullptr && *old == pool) continue;
    const auto on_change = [this, changed = pool.get()] {
      // All the changes of one turn go out together.
      if (changed_.empty()) publish_timer_.start({});
      changed_.push_back(changed);
    };
    changes.push_back(pool->take_over(old != nullptr ? old->get() : nullptr, on_change, overrides_.of(pool->name())));
  }
  const ByName later(next.pools, &Pool::name);
  for (const auto& pool : model_.pools) {
    if (later.find(pool->name()) != nullptr) continue;
    changes.push_back({pool->name()});
    changes.back().notes.add("removed");
  }
  return changes;
}

void Controller::set_state(Pool& pool, size_t index, config::State state, std::function<void(double moved)> done) {
  overrides_.set(*pool.config(), pool.config()->backends[index], state);
  publish_changes();
  std::optional<Change> change = pool.override_states(overrides_.of(pool.name()));
  if (!change) return crew_.when_applied([done = std::move(done)] { done(0); });
  publish();
  ledger_.record(std::move(*change),
                 [done = std::move(done)](const PoolReport& report) { done(report.moved.value_or(0)); });
}

void Controller::stop(base::Duration limit, Crew::Done done) {
  model_.sockets.clear();
  model_.admin.reset();
  surroundings_.inherited.clear();
  crew_.stop(limit, std::move(done));
}

void Controller::on_suspect(const route::BackendState* backend, base::Cause cause) {
  // The report may have crossed a reload that removed the backend.
  const auto found = places_.find(backend);
  if (found != places_.end()) found->second.pool->suspect(found->second.index, cause);
}

void Controller::publish_changes() {
  if (changed_.empty()) return;
  std::vector<Change> changes;
  for (Pool* pool : std::exchange(changed_, {})) std::ranges::move(pool->take_changes(), std::back_inserter(changes));
  publish();
  for (Change& change : changes) ledger_.record(std::move(change));
}

void Controller::publish() {
  auto snapshot = std::make_shared<route::Snapshot>();
  snapshot->listeners = model_.listeners;
  for (const auto& pool : model_.pools) snapshot->pools.push_back(pool->view().routing);
  snapshot->grace = model_.blueprint->settings.reload.grace;
  snapshot->limits = limits_;
  if (const auto& log = model_.blueprint->settings.access_log) {
    snapshot->access_log = access_file_.writer();
    snapshot->access_format = log->format;
  }
  crew_.apply(std::move(snapshot), model_.sockets);
}

}  // namespace ringway::control
