// Turning changes into events.
#include "control/timeline.h"

#include <algorithm>

namespace ringway::control {
namespace {

constexpr size_t kMaxEvents = 100;

}  // namespace

void Timeline::add(const Change& change, std::optional<double> moved) {
  if (change.cause == ChangeCause::ramp) {
    add_step(change, moved.value_or(0));
  } else if (!change.notes.empty()) {
    push({change.time, change.cause, change.notes, moved});
  }
  if (change.after->routing->live == change.after->routing->settled) ramp_.reset();
}

void Timeline::add_step(const Change& change, double moved) {
  auto place = std::ranges::find(events_, ramp_);
  if (place == events_.end()) {
    Notes notes;
    notes.add("slow start");
    push({change.time, change.cause, notes, 0});
    place = events_.begin();
  }
  Event grown = **place;
  grown.notes.add(change.notes);
  // Ramps that overlap for long can move a key more than once.
  grown.moved = std::min(grown.moved.value_or(0) + moved, 1.0);
  *place = ramp_ = std::make_shared<const Event>(std::move(grown));
}

void Timeline::push(Event event) {
  events_.insert(events_.begin(), std::make_shared<const Event>(std::move(event)));
  if (events_.size() > kMaxEvents) events_.pop_back();
}

}  // namespace ringway::control
