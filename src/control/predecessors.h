// The processes that this one has replaced, while they finish their connections.
#pragma once

#include <functional>
#include <list>

#include "control/handover.h"
#include "control/link.h"
#include "control/model.h"

namespace ringway::control {

// What this process has in flight, for the one that has replaced it.
Report report_on(const Model& model);

class Predecessors {
 public:
  // `on_news` comes after each report, and when one has gone; `on_dismissed` if the upgrade is given up.
  Predecessors(io::Loop& loop, std::function<void()> on_news, std::function<void()> on_dismissed)
      : loop_(loop), on_news_(std::move(on_news)), on_dismissed_(std::move(on_dismissed)) {}

  Link& add(io::Fd link, Report report);
  // Makes their work count in the model's listeners and backends.
  void count_in(const Model& model) const;
  void tell_to_stop();
  void signal(int number) const;
  // Another process listens to them from now on.
  void forget() { all_.clear(); }
  // Those that are still there.
  std::vector<Handover::Elder> list() const;

 private:
  struct Entry {
    Report report;
    std::optional<Link> link;
  };

  io::Loop& loop_;
  std::function<void()> on_news_;
  std::function<void()> on_dismissed_;
  std::list<Entry> all_;
};

}  // namespace ringway::control
