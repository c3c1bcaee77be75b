// Following a pool's backends and compiling what the workers need.
#include "control/pool.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/by_name.h"
#include "control/differences.h"

namespace ringway::control {
namespace {

std::string describe_target(const route::Backend& backend) {
  std::vector<std::string> endpoints;
  for (const base::Endpoint& endpoint : backend.target->endpoints) endpoints.push_back(endpoint.to_string());
  return fmt::format("{} is now at {}", backend.name, fmt::join(endpoints, " and "));
}

}  // namespace

Pool::Pool(Surroundings& surroundings, PoolBlueprint blueprint, const Pool* previous)
    : blueprint_(std::move(blueprint)),
      state_(previous != nullptr ? previous->state_ : std::make_shared<route::PoolState>(surroundings.workers)) {
  const ByName earlier(previous != nullptr ? previous->backends_ : backends_,
                       [](const auto& backend) -> const std::string& { return backend->routing().name; });
  for (const config::Backend& config : blueprint_.config->backends) {
    const std::shared_ptr<Backend>* old = earlier.find(config.name);
    if (old != nullptr && (*old)->address() == config.address) {
      backends_.push_back(*old);
      continue;
    }
    auto state = old != nullptr ? (*old)->routing().state : std::make_shared<route::BackendState>(surroundings.workers);
    backends_.push_back(std::make_shared<Backend>(surroundings, blueprint_.config, config, std::move(state)));
    newcomers_.push_back(backends_.back().get());
  }
}

Change Pool::take_over(const Pool* previous, std::function<void()> on_change) {
  for (const auto& backend : backends_) {
    backend->observe({});
    backend->configure(blueprint_.config);
  }
  admit_newcomers();
  up_count_ = std::ranges::count_if(backends_, &Backend::up);
  pardon_if_empty();
  for (size_t index = 0; index < backends_.size(); ++index) {
    up_.push_back(backends_[index]->up());
    targets_.push_back(backends_[index]->routing().target);
    backends_[index]->observe([this, index](ChangeCause cause) { on_backend_change(index, cause); });
  }
  up_count_ = std::ranges::count(up_, true);
  on_change_ = std::move(on_change);
  if (previous != nullptr) view_ = previous->view_;
  compile();
  return {.pool = name(),
          .after = view_,
          .notes = describe_start(previous),
          .alarming = up_count_ == 0 || !std::ranges::all_of(newcomers_, &Backend::up)};
}

// Backends whose first check is still out stay down, unless that would leave the others with twice their share or more.
void Pool::admit_newcomers() {
  for (Backend* backend : newcomers_) backend->end_streaks();
  if (std::ranges::count(backends_, Health::Status::unchecked, &Backend::status) <
      std::ranges::count_if(backends_, &Backend::up)) {
    return;
  }
  for (Backend* backend : newcomers_) backend->presume_up();
}

Notes Pool::describe_start(const Pool* previous) const {
  Notes notes;
  if (previous == nullptr) {
    notes.add(fmt::format("started with {} of {} backends up", up_count_, backends_.size()));
  } else {
    notes = pool_differences(*previous->blueprint_.config, *blueprint_.config);
  }
  for (const Backend* backend : newcomers_) {
    if (!backend->up()) notes.add(backend->describe());
  }
  return notes;
}

std::vector<Change> Pool::take_changes() {
  close_change();
  return std::exchange(changes_, {});
}

void Pool::suspect(size_t index, base::Cause cause) {
  if (up_count_ > 1) backends_[index]->eject(cause);
  backends_[index]->end_streaks();
}

void Pool::on_backend_change(size_t index, ChangeCause cause) {
  const Backend& backend = *backends_[index];
  if (backend.routing().target != targets_[index]) {
    open_change(cause).notes.add(describe_target(backend.routing()));
    targets_[index] = backend.routing().target;
  }
  if (backend.up() != up_[index]) {
    Change& change = open_change(cause);
    change.notes.add(backend.describe());
    change.alarming |= !backend.up();
    up_[index] = backend.up();
    up_count_ = backend.up() ? up_count_ + 1 : up_count_ - 1;
  }
  pardon_if_empty();
}

Change& Pool::open_change(ChangeCause cause) {
  if (changes_.empty()) on_change_();
  if (changes_.empty() || changes_.back().cause != cause) {
    close_change();
    changes_.push_back({name(), cause});
  }
  return changes_.back();
}

void Pool::close_change() {
  if (changes_.empty()) return;
  changes_.back().flips = up_ != view_.up ? 1 : 0;
  compile();
  changes_.back().after = view_;
}

// A backend that traffic found wanting is better than none.
void Pool::pardon_if_empty() {
  if (up_count_ > 0) return;
  for (const auto& backend : backends_) {
    if (backend->status() == Health::Status::ejected) backend->pardon();
  }
}

void Pool::compile() {
  route::Pool next = view_.routing ? *view_.routing : route::Pool{};
  if (next.config != blueprint_.config || !std::ranges::equal(*next.backends, targets_, {}, &route::Backend::target)) {
    auto list = std::make_shared<std::vector<route::Backend>>();
    for (size_t index = 0; index < backends_.size(); ++index) {
      list->push_back(backends_[index]->routing());
      list->back().target = targets_[index];
    }
    next.backends = std::move(list);
  }
  next.config = blueprint_.config;
  next.configured = blueprint_.layout->placement;
  next.state = state_;
  if (view_.layout != blueprint_.layout || view_.up != up_) {
    next.live = up_count_ == up_.size() ? next.configured : next.configured->restricted_to(up_);
  }
  view_ = {std::make_shared<const route::Pool>(std::move(next)), blueprint_.layout, up_};
}

}  // namespace ringway::control
