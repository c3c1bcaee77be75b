// Queueing changes and entering their results.
#include "control/ledger.h"

#include "base/log.h"
#include "control/process.h"

namespace ringway::control {
namespace {

// For each pool. At least 2, since the first may be being measured.
constexpr size_t kMaxBacklog = 4;

void absorb(Change& earlier, Change later) {
  earlier.after = std::move(later.after);
  earlier.notes.add(later.notes);
  earlier.flips += later.flips;
  earlier.alarming |= later.alarming;
}

}  // namespace

Ledger::Ledger(io::Loop& loop, std::function<void(Done)> when_applied)
    : when_applied_(std::move(when_applied)), background_(loop, "ringway-ledger") {}

void Ledger::record(Change change, std::function<void(const PoolReport&)> on_report) {
  change.time = unix_time();
  Backlog& backlog = backlogs_[change.pool];
  if (backlog.length >= kMaxBacklog && !on_report && !backlog.last->on_report &&
      backlog.last->change.cause == change.cause) {
    return absorb(backlog.last->change, std::move(change));
  }
  queue_.push_back({std::move(change), std::move(on_report)});
  backlog = {backlog.length + 1, &queue_.back()};
  if (queue_.size() == 1) measure_first();
}

void Ledger::when_settled(Done done) {
  if (queue_.empty()) return done();
  queue_.back().waiters.push_back(std::move(done));
}

void Ledger::measure_first() {
  when_applied_([this] {
    const Change& change = queue_.front().change;
    const auto found = accounts_.find(change.pool);
    background_.run(
        [change, before = found == accounts_.end() ? nullptr : found->second] {
          return change.after ? std::make_shared<const Account>(next_account(before.get(), change)) : nullptr;
        },
        [this](std::shared_ptr<const Account> account) { enter_first(std::move(account)); });
  });
}

void Ledger::enter_first(std::shared_ptr<const Account> account) {
  const Entry entry = std::move(queue_.front());
  const Change& change = entry.change;
  queue_.pop_front();
  if (--backlogs_[change.pool].length == 0) backlogs_.erase(change.pool);

  PoolReport report{change.pool, change.notes.list()};
  // The last step of a ramp would read as all that it moved.
  if (account && change.cause != ChangeCause::ramp) report.moved = account->moved;
  if (!change.notes.empty()) {
    base::log(change.alarming ? base::LogLevel::warning : base::LogLevel::info, "{}", report.to_string());
  }
  if (account) {
    accounts_[change.pool] = std::move(account);
  } else {
    accounts_.erase(change.pool);
  }
  if (!queue_.empty()) measure_first();
  if (entry.on_report) entry.on_report(report);
  for (const Done& done : entry.waiters) done();
}

}  // namespace ringway::control
