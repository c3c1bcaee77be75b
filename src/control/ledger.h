// The record of changes: each is measured in the background, in order, then entered in its pool's account and logged.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "control/account.h"
#include "control/background.h"

namespace ringway::control {

class Ledger {
 public:
  using Done = std::function<void()>;
  using Accounts = std::map<std::string, std::shared_ptr<const Account>>;

  // No change is entered until `when_applied` has called back, so the accounts are never ahead of the traffic.
  Ledger(io::Loop& loop, std::function<void(Done)> when_applied);

  // When a pool changes faster than it can be measured, neighbours of the same cause are measured as one. A change
  // with `on_report` always stands alone.
  void record(Change change, std::function<void(const PoolReport&)> on_report = {});
  // When all that has been recorded so far is entered, which may be at once.
  void when_settled(Done done);
  const Accounts& accounts() const { return accounts_; }

 private:
  struct Entry {
    Change change;
    std::function<void(const PoolReport&)> on_report;
    std::vector<Done> waiters;
  };
  struct Backlog {
    size_t length = 0;
    Entry* last = nullptr;
  };

  void measure_first();
  void enter_first(std::shared_ptr<const Account> account);

  std::function<void(Done)> when_applied_;
  Accounts accounts_;
  std::deque<Entry> queue_;  // the first is being measured
  std::map<std::string, Backlog> backlogs_;
  Background background_;
};

}  // namespace ringway::control
