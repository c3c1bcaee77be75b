#include "control/predecessors.h"

#include <fmt/core.h>

#include <csignal>

#include "control/process.h"

namespace ringway::control {

// Only its own counters: the older processes report for themselves.
Report report_on(const Model& model) {
  Report report{{getpid(), std::string(version())}};
  for (const route::Listener& listener : model.listeners) {
    const uint64_t open = listener.state->sum([](const route::ListenerCounters& each) -> auto& { return each.active; });
    if (open > 0) report.listeners[listener.config->name] = open;
  }
  for (const auto& pool : model.pools) {
    for (const auto& backend : pool->backends()) {
      const route::BackendState& state = *backend->routing().state;
      const uint64_t work = state.gate.queued() +
                            state.counters.sum([](const route::BackendCounters& each) -> auto& { return each.active; });
      if (work > 0) report.pools[pool->name()][backend->routing().name] = work;
    }
  }
  return report;
}

Link& Predecessors::add(io::Fd link, Report report) {
  Entry& entry = all_.emplace_back(std::move(report));
  const auto on_line = [this, &entry](const std::string& line) {
    if (line == kStopLine) return on_dismissed_();
    try {
      entry.report = read_message<Report>(line);
    } catch (const std::exception&) {
      // The process that listened before this one had read the start of the line.
      return;
    }
    on_news_();
  };
  const auto on_end = [this] {
    loop_.post([this] {
      all_.remove_if([](const Entry& each) { return each.link->ended(); });
      on_news_();
    });
  };
  return entry.link.emplace(loop_, std::move(link), on_line, on_end);
}

void Predecessors::count_in(const Model& model) const {
  Report total;
  for (const Entry& entry : all_) {
    for (const auto& [name, open] : entry.report.listeners) total.listeners[name] += open;
    for (const auto& [pool, backends] : entry.report.pools) {
      for (const auto& [name, work] : backends) total.pools[pool][name] += work;
    }
  }
  for (const route::Listener& listener : model.listeners) {
    listener.state->open_elsewhere.set(total.listeners[listener.config->name]);
  }
  for (const auto& pool : model.pools) {
    const std::map<std::string, uint64_t>& work = total.pools[pool->name()];
    for (const auto& backend : pool->backends()) {
      const auto found = work.find(backend->routing().name);
      backend->routing().state->in_flight_elsewhere.set(found == work.end() ? 0 : found->second);
    }
  }
}

void Predecessors::tell_to_stop() {
  for (Entry& entry : all_) entry.link->send(fmt::format("{}\n", kStopLine));
}

void Predecessors::signal(int number) const {
  for (const Entry& entry : all_) {
    // Its id comes with its first report, and is its own for as long as the link is open.
    if (entry.report.from.pid > 0 && !entry.link->ended()) kill(entry.report.from.pid, number);
  }
}

std::vector<Handover::Elder> Predecessors::list() const {
  std::vector<Handover::Elder> elders;
  for (const Entry& entry : all_) elders.push_back({entry.link->fd(), entry.report});
  return elders;
}

}  // namespace ringway::control
