// Everything that one configuration needs in order to run. A reload builds the next model beside the one in service.
#pragma once

#include <memory>
#include <vector>

#include "control/blueprint.h"
#include "control/pool.h"
#include "control/sources.h"
#include "proxy/worker.h"

namespace ringway::control {

struct Model {
  std::shared_ptr<const Blueprint> blueprint = std::make_shared<Blueprint>();
  std::vector<std::shared_ptr<Pool>> pools;
  Sources sources;
  std::vector<route::Listener> listeners;
  proxy::Sockets sockets;                          // one for each listener
  std::shared_ptr<const io::ListenSockets> admin;  // null when it is off
};

// Shares what is unchanged with `current`, which it does not disturb. Throws std::runtime_error, naming the setting,
// when an address cannot be listened on.
Model make_model(std::shared_ptr<const Blueprint> blueprint, const Model& current, Surroundings& surroundings);

// Gives `next` the pools of its blueprint, keeping those that it or `current` has already.
void make_pools(Model& next, const Model& current, Surroundings& surroundings);

}  // namespace ringway::control
