// Following a pool's backends and compiling what the workers need.
#include "control/pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/log.h"
#include "config/labels.h"
#include "control/alarm.h"
#include "control/by_name.h"
#include "control/differences.h"
#include "route/compile.h"

namespace ringway::control {
namespace {

constexpr base::Duration kDrainPoll = std::chrono::milliseconds(200);

std::string describe_target(const route::Backend& backend) {
  std::vector<std::string> endpoints;
  for (const base::Endpoint& endpoint : backend.target->endpoints) endpoints.push_back(endpoint.to_string());
  return fmt::format("{} is now at {}", backend.name, fmt::join(endpoints, " and "));
}

}  // namespace

Pool::Pool(Surroundings& surroundings, const PoolBlueprint& blueprint, const Pool* previous)
    : loop_(surroundings.loop),
      planned_(blueprint.config),
      commanded_(planned_),
      layout_(blueprint.layout),
      state_(previous != nullptr ? previous->state_ : std::make_shared<route::PoolState>(surroundings.workers)),
      ramp_step_(loop_, [this] { on_ramp_step(); }),
      drain_deadline_(loop_, [this] { on_drain_deadline(); }),
      drain_poll_(loop_, [this] { log_completed_drains(); }) {
  const auto remembered = surroundings.memories.find(name());
  if (previous == nullptr && remembered != surroundings.memories.end()) memory_ = &remembered->second;
  const auto& known = previous != nullptr ? previous->backends_ : backends_;
  const ByName earlier(known, [](const auto& backend) -> const std::string& { return backend->routing().name; });
  for (const config::Backend& config : commanded_->backends) {
    const std::shared_ptr<Backend>* old = earlier.find(config.name);
    origins_.push_back(old != nullptr ? static_cast<ring::Index>(old - known.data()) : ring::kNobody);
    if (old != nullptr && (*old)->address() == config.address) {
      backends_.push_back(*old);
      continue;
    }
    auto state = old != nullptr ? (*old)->routing().state : std::make_shared<route::BackendState>(surroundings.workers);
    backends_.push_back(std::make_shared<Backend>(surroundings, commanded_, config, std::move(state)));
    newcomers_.push_back(backends_.back().get());
    if (const BackendMemory* memory = memory_of(config.name)) backends_.back()->recall(*memory);
  }
}

const BackendMemory* Pool::memory_of(const std::string& backend) const {
  if (memory_ == nullptr) return nullptr;
  const auto found = memory_->backends.find(backend);
  return found == memory_->backends.end() ? nullptr : &found->second;
}

PoolMemory Pool::remember() const {
  PoolMemory memory{ramps_.time()};
  for (ring::Index index = 0; index < backends_.size(); ++index) {
    const route::Backend& routing = backends_[index]->routing();
    BackendMemory& backend = memory.backends[routing.name] = backends_[index]->remember();
    backend.ramp = ramps_.entry(index);
    backend.drain = drains_.entry(index);
    backend.last_pinned = last_pinned(*routing.state);
  }
  return memory;
}

void Pool::recall_clocks() {
  std::vector<Ramps::Entry> ramps(backends_.size());
  std::vector<Drains::Entry> drains(backends_.size());
  for (size_t index = 0; index < backends_.size(); ++index) {
    const BackendMemory* memory = memory_of(backends_[index]->routing().name);
    if (memory == nullptr) continue;
    ramps[index] = memory->ramp;
    drains[index] = memory->drain;
    presume_pinned(*backends_[index]->routing().state, memory->last_pinned);
  }
  ramps_ =
      Ramps(commanded_->slow_start, Ramps(std::move(ramps), std::exchange(memory_, nullptr)->ramp_time), unmoved());
  drains_ = Drains(*commanded_, Drains(std::move(drains)), unmoved(), loop_.now());
}

// As origins: each backend comes from its own index.
std::vector<ring::Index> Pool::unmoved() const {
  std::vector<ring::Index> indexes(backends_.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

Change Pool::take_over(const Pool* previous, std::function<void()> on_change, const PoolOverrides& overrides) {
  adopt_states(overrides);
  for (const auto& backend : backends_) {
    backend->observe({});
    backend->configure(planned_);
  }
  admit_newcomers();
  on_change_ = std::move(on_change);
  follow_backends();
  ramps_ = Ramps(commanded_->slow_start, previous != nullptr ? previous->ramps_ : Ramps(), origins_);
  drains_ = Drains(*commanded_, previous != nullptr ? previous->drains_ : Drains(), origins_, loop_.now());
  if (memory_ != nullptr) recall_clocks();
  if (!drains_.all_completed()) drain_poll_.start(kDrainPoll);
  if (previous != nullptr) view_ = previous->view_;
  Notes notes = describe_start(previous);
  compile(notes);
  return {.pool = name(),
          .after = view_,
          .notes = std::move(notes),
          .alarming = census_.usable_count() == 0 || !std::ranges::all_of(newcomers_, &Backend::up)};
}

std::optional<Change> Pool::override_states(const PoolOverrides& overrides) {
  const std::shared_ptr<const config::Pool> before = commanded_;
  adopt_states(overrides);
  take_census();
  Notes notes;
  for (size_t index = 0; index < backends_.size(); ++index) {
    const config::Backend& backend = commanded_->backends[index];
    if (backend.state == before->backends[index].state) continue;
    notes.add(fmt::format("{} now has state {} by command", backend.name, label_of(backend.state)));
  }
  if (notes.empty()) return std::nullopt;

  drains_ = Drains(*commanded_, drains_, unmoved(), loop_.now());
  if (!drains_.all_completed()) drain_poll_.start(kDrainPoll);
  compile(notes);
  return Change{name(), ChangeCause::admin, view_, std::move(notes), 1, census_.usable_count() == 0};
}

void Pool::adopt_states(const PoolOverrides& overrides) {
  commanded_ = overrides.empty() ? planned_ : std::make_shared<const config::Pool>(with_states(*planned_, overrides));
  census_ = Census(*commanded_);
}

void Pool::take_census() {
  const auto count = [this] {
    for (size_t index = 0; index < backends_.size(); ++index) {
      census_.report(index, backends_[index]->up(), backends_[index]->is_ejected());
    }
  };
  count();
  pardon_if_empty();
  count();
}

void Pool::follow_backends() {
  take_census();
  for (size_t index = 0; index < backends_.size(); ++index) {
    Backend& backend = *backends_[index];
    if (origins_[index] == ring::kNobody) presume_pinned(*backend.routing().state, loop_.now());
    targets_.push_back(backend.routing().target);
    backend.observe([this, index](ChangeCause cause) { on_backend_change(index, cause); });
  }
}

// Backends whose first check is still out stay down, unless that would leave the others with twice their share or more.
void Pool::admit_newcomers() {
  for (Backend* backend : newcomers_) backend->end_streaks();
  size_t unchecked = 0;
  size_t up = 0;
  for (size_t index = 0; index < backends_.size(); ++index) {
    if (!census_.is_active(index)) continue;
    if (backends_[index]->status() == Health::Status::unchecked) ++unchecked;
    if (backends_[index]->up()) ++up;
  }
  if (unchecked < up) return;
  for (Backend* backend : newcomers_) backend->presume_up();
}

Notes Pool::describe_start(const Pool* previous) const {
  Notes notes;
  if (previous == nullptr) {
    notes.add(
        fmt::format("started with {} of {} backends up", std::ranges::count(census_.up(), true), backends_.size()));
  } else {
    notes = pool_differences(*previous->planned_, *planned_);
  }
  for (size_t index = 0; index < backends_.size(); ++index) {
    const config::Backend& backend = commanded_->backends[index];
    const config::State planned = planned_->backends[index].state;
    const bool known =
        origins_[index] != ring::kNobody && previous->planned_->backends[origins_[index]].state == planned;
    if (backend.state == planned || known) continue;
    notes.add(fmt::format("{} keeps state {} by command", backend.name, label_of(backend.state)));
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
  // The last one cannot be ejected, and traffic would fail on it while healthy backends are held out.
  if (census_.usable_count() == 1 && census_.up()[index] && census_.is_active(index)) end_holds();
  if (census_.may_eject(index)) backends_[index]->eject(cause);
  backends_[index]->end_streaks();
}

void Pool::on_backend_change(size_t index, ChangeCause cause) {
  const Backend& backend = *backends_[index];
  if (backend.routing().target != targets_[index]) {
    open_change(cause).notes.add(describe_target(backend.routing()));
    targets_[index] = backend.routing().target;
  }
  if (backend.up() != census_.up()[index]) {
    Change& change = open_change(cause);
    change.notes.add(backend.describe());
    change.alarming |= !backend.up();
  }
  census_.report(index, backend.up(), backend.is_ejected());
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
  Change& change = changes_.back();
  const route::Pool& before = *view_.routing;
  const bool stepped = change.cause == ChangeCause::ramp && before.live != before.settled;
  change.flips = stepped || !std::ranges::equal(before.conditions, census_.up(), {}, &route::Condition::up) ? 1 : 0;
  compile(change.notes);
  change.after = view_;
}

// A backend that traffic found wanting, or that flaps, is better than none.
void Pool::pardon_if_empty() {
  if (census_.usable_count() > 0) return;
  for (size_t index = 0; index < backends_.size(); ++index) {
    const Health::Status status = backends_[index]->status();
    const bool pardonable = status == Health::Status::ejected || status == Health::Status::held;
    if (pardonable && census_.is_active(index)) backends_[index]->pardon();
  }
}

void Pool::end_holds() {
  for (size_t index = 0; index < backends_.size(); ++index) {
    if (backends_[index]->status() == Health::Status::held && census_.is_active(index)) backends_[index]->pardon();
  }
}

void Pool::on_ramp_step() {
  Change& change = open_change(ChangeCause::ramp);
  note_each(change.notes, ramps_.step(loop_.now()), "has ended its slow start");
}

// The deadline is the last effect of the reload or command that set the state. It moves no key.
void Pool::on_drain_deadline() {
  const std::vector<ring::Index> expired = drains_.expire(loop_.now());
  const bool by_file = std::ranges::all_of(
      expired, [this](ring::Index index) { return planned_->backends[index].state == config::State::drain; });
  note_each(open_change(by_file ? ChangeCause::reload : ChangeCause::admin).notes, expired,
            "has reached its drain deadline");
}

void Pool::log_completed_drains() {
  Notes notes;
  note_each(notes, drains_.take_completed(*view_.routing, loop_.now()), "is drained");
  if (!notes.empty()) base::log(base::LogLevel::info, "{}", PoolReport{name(), notes.list()}.to_string());
  if (!drains_.all_completed()) drain_poll_.start(kDrainPoll);
}

void Pool::note_each(Notes& notes, const std::vector<ring::Index>& indexes, std::string_view what) const {
  for (const ring::Index index : indexes) notes.add(fmt::format("{} {}", commanded_->backends[index].name, what));
}

void Pool::compile(Notes& notes) {
  note_each(notes, ramps_.follow(census_.usable(), loop_.now()), "begins its slow start");
  route::Pool next{.config = commanded_, .backends = routing_backends(), .whole = layout_->placement, .state = state_};
  for (ring::Index index = 0; index < backends_.size(); ++index) {
    next.conditions.push_back({.up = census_.up()[index], .drain_over = drains_.is_over(index), .ramp = ramps_[index]});
  }
  view_ = {route::compile(std::move(next), ramps_.time(), view_.routing.get()), layout_};
  set_alarm(ramp_step_, ramps_.next_step());
  set_alarm(drain_deadline_, drains_.next_deadline());
}

std::shared_ptr<const std::vector<route::Backend>> Pool::routing_backends() const {
  const route::Pool* last = view_.routing.get();
  if (last != nullptr && last->config == commanded_ &&
      std::ranges::equal(*last->backends, targets_, {}, &route::Backend::target)) {
    return last->backends;
  }
  auto list = std::make_shared<std::vector<route::Backend>>();
  for (size_t index = 0; index < backends_.size(); ++index) {
    list->push_back(backends_[index]->routing());
    list->back().target = targets_[index];
  }
  return list;
}

}  // namespace ringway::control
