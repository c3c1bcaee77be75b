// Waiting for newcomers, one after another, within one limit.
#include "control/admission.h"

namespace ringway::control {
namespace {

// The default timeouts of a lookup and of a check, together.
constexpr base::Duration kLimit = std::chrono::seconds(3);

}  // namespace

Admission::Admission(io::Loop& loop, std::function<void()> done)
    : timer_(loop, [this, done = std::move(done)] {
        cancel();
        done();
      }) {}

void Admission::begin(const Model& next) {
  for (const auto& pool : next.pools) {
    if (!pool->in_service()) awaited_.insert(awaited_.end(), pool->newcomers().begin(), pool->newcomers().end());
  }
  for (Backend* backend : awaited_) backend->observe([this](ChangeCause) { advance(); });
  timer_.start(kLimit);
  advance();
}

void Admission::cancel() {
  awaited_.clear();
  timer_.cancel();
}

void Admission::advance() {
  if (!timer_.running()) return;
  while (!awaited_.empty() && !awaited_.back()->undecided()) awaited_.pop_back();
  if (awaited_.empty()) timer_.start({});
}

}  // namespace ringway::control
