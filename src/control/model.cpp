// Carrying sockets, counters and health over to the next configuration, and opening what is new.
#include "control/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <system_error>

#include "control/by_name.h"

namespace ringway::control {
namespace {

// TCP and UDP have ports of their own.
using Port = std::pair<base::Endpoint, bool>;

Port port_of(const config::Listener& listener) { return {listener.listen, listener.protocol == config::Protocol::udp}; }

class Ports {
 public:
  Ports(const Model& current, const proxy::Sockets& inherited) {
    for (const proxy::Sockets& list :
         {inherited, current.sockets, proxy::Sockets(current.admin ? 1 : 0, current.admin)}) {
      for (const auto& sockets : list) hold(sockets);
    }
  }

  std::shared_ptr<const io::ListenSockets> open(const Port& port, unsigned workers, std::string_view setting) const {
    if (const auto same = held_.find(port); same != held_.end()) return same->second;
    const base::Endpoint& endpoint = port.first;
    const bool ours = std::ranges::any_of(held_, [&](const auto& held) {
      return held.first.second == port.second && io::overlap(held.first.first, endpoint);
    });
    try {
      return std::make_shared<io::ListenSockets>(
          endpoint, io::ListenSockets::Options{.workers = workers, .exclusive = !ours, .datagrams = port.second});
    } catch (const std::system_error& error) {
      throw std::runtime_error(
          fmt::format("{}: cannot listen on {}: {}", setting, endpoint.to_string(), error.code().message()));
    }
  }

 private:
  void hold(const std::shared_ptr<const io::ListenSockets>& sockets) {
    Port port{sockets->endpoint(), sockets->takes_datagrams()};
    held_.emplace(port, sockets);
    if (sockets->origin() != io::ListenSockets::Origin::service_manager || !port.first.ip.is_unspecified()) return;
    // To systemd a bare port is [::], and here it is 0.0.0.0.
    port.first.ip = *base::Ip::parse("0.0.0.0");
    if (!port.first.is_unix()) held_.emplace(port, sockets);
  }

  std::map<Port, std::shared_ptr<const io::ListenSockets>> held_;
};

// A listener inherits the connections and counters of the one on its address or, failing that, of the one with its
// name.
void inherit_states(std::vector<route::Listener>& listeners, const std::vector<route::Listener>& earlier,
                    unsigned workers) {
  std::set<const route::Listener*> taken;
  const auto inherit = [&](route::Listener& heir, const route::Listener* old) {
    if (heir.state || old == nullptr || old->config->protocol != heir.config->protocol) return;
    if (taken.insert(old).second) heir.state = old->state;
  };
  std::map<Port, const route::Listener*> by_address;
  for (const route::Listener& old : earlier) by_address[port_of(*old.config)] = &old;
  for (route::Listener& listener : listeners) inherit(listener, by_address[port_of(*listener.config)]);
  const ByName by_name(earlier, [](const route::Listener& old) -> const std::string& { return old.config->name; });
  for (route::Listener& listener : listeners) {
    inherit(listener, by_name.find(listener.config->name));
    if (!listener.state) listener.state = std::make_shared<route::ListenerState>(workers);
  }
}

std::vector<route::Listener> make_listeners(const Blueprint& blueprint) {
  const ByName pools(blueprint.pools, &PoolBlueprint::name);
  const auto index_of = [&](const std::string& name) {
    return name.empty() ? route::kNoPool : static_cast<size_t>(pools.find(name) - blueprint.pools.data());
  };
  std::vector<route::Listener> listeners;
  for (const auto& [config, router] : blueprint.listeners) {
    listeners.push_back({.config = config, .pool = index_of(config->pool), .router = router});
    for (const config::Route& route : config->routes) listeners.back().route_pools.push_back(index_of(route.pool));
  }
  return listeners;
}

}  // namespace

Model make_model(std::shared_ptr<const Blueprint> blueprint, const Model& current, Surroundings& surroundings) {
  Model next{std::move(blueprint)};
  next.listeners = make_listeners(*next.blueprint);
  inherit_states(next.listeners, current.listeners, surroundings.workers);
  const Ports ports(current, surroundings.inherited);
  for (const ListenerBlueprint& listener : next.blueprint->listeners) {
    next.sockets.push_back(ports.open(port_of(*listener.config), surroundings.workers,
                                      fmt::format("listeners.{}.listen", listener.name())));
  }
  if (const auto& endpoint = next.blueprint->settings.admin.listen) {
    next.admin = ports.open({*endpoint, false}, 1, "admin.listen");
  }
  next.sources = Sources(*next.blueprint, surroundings.hosts);
  make_pools(next, current, surroundings);
  return next;
}

void make_pools(Model& next, const Model& current, Surroundings& surroundings) {
  const ByName earlier(current.pools, &Pool::name);
  next.pools.resize(next.blueprint->pools.size());
  for (size_t index = 0; index < next.pools.size(); ++index) {
    const PoolBlueprint& wanted = next.blueprint->pools[index];
    const auto fits = [&](const std::shared_ptr<Pool>& pool) { return pool && pool->config() == wanted.config; };
    if (fits(next.pools[index])) continue;
    const std::shared_ptr<Pool>* found = earlier.find(wanted.name());
    const std::shared_ptr<Pool> old = found != nullptr ? *found : nullptr;
    next.pools[index] = fits(old) ? old : std::make_shared<Pool>(surroundings, wanted, old.get());
  }
}

}  // namespace ringway::control
