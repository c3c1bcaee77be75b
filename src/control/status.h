// What the API tells of the running proxy, as JSON. Any thread may render it, in time linear in the backends.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "control/account.h"
#include "control/handover.h"
#include "control/overrides.h"
#include "control/reloader.h"

namespace ringway::control {

// What the control thread knows at one moment.
struct StatusSources {
  struct Pool {
    std::shared_ptr<const Account> account;
    std::unordered_map<std::string, std::string> causes;  // of the backends that are down
    PoolOverrides overrides;
  };

  double start_time = 0;
  unsigned workers = 0;
  std::string_view phase;
  ReloadStatus reloads;
  std::vector<route::Listener> listeners;
  std::vector<Handover::Elder> predecessors;
  std::vector<Pool> pools;
};

std::string render_status(const StatusSources& sources);
std::string render_ring(const route::Pool& pool);
std::string render_hot_keys(const route::Pool& pool);

}  // namespace ringway::control
