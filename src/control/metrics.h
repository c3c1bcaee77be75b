// The metrics, in Prometheus's text format.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/account.h"
#include "control/hosts.h"
#include "control/reloader.h"

namespace ringway::control {

// What the control thread knows at one moment. It is quick to gather, and leads to the workers' counters.
struct MetricSources {
  std::vector<std::shared_ptr<const Account>> pools;
  std::vector<route::Listener> listeners;
  std::vector<SourceStatus> discovery;
  ReloadStatus reloads;
  LookupCounts lookups;
  io::LineWriter::Counts access_log;
  route::Limits limits;
  size_t old_processes = 0;
  unsigned workers = 0;
  double start_time = 0;
};

// Any thread may call it. Slow for large pools.
std::string render_metrics(const MetricSources& sources);

}  // namespace ringway::control
