#include "proxy/site.h"

#include <algorithm>

namespace ringway::proxy {

Site::Site(unsigned index, Commons& commons, OnSuspect on_suspect)
    : context_(index, commons, std::move(on_suspect)),
      shedder_(context_, all_listeners_, pools_),
      doorman_(context_),
      reads_datagrams_(!commons.awaits_flows) {
  context_.on_listener_gone = [this] { report_if_stopped(); };
  context_.make_room = [this](const Need& need) { return shedder_.make_room(need); };
}

void Site::run() { context_.loop.run(); }

void Site::apply(const route::Snapshot& snapshot, const Sockets& sockets) {
  context_.access_log.configure(snapshot);
  context_.limits = snapshot.limits;
  context_.loop.reserve_descriptors_from(snapshot.limits.descriptors);
  apply_pools(snapshot);
  if (!stopping_) apply_listeners(snapshot, sockets);
}

void Site::apply_pools(const route::Snapshot& snapshot) {
  auto before = std::exchange(pools_, {});
  for (const auto& pool : snapshot.pools) {
    if (auto kept = before.extract(pool->state.get())) {
      kept.mapped()->update(pool, snapshot.grace);
      pools_.insert(std::move(kept));
    } else {
      pools_.emplace(pool->state.get(), new LocalPool(context_, pool));
    }
  }
  for (const auto& [state, pool] : before) pool->retire(snapshot.grace);
}

void Site::apply_listeners(const route::Snapshot& snapshot, const Sockets& sockets) {
  auto listeners_before = std::exchange(listeners_, {});
  auto doors_before = std::exchange(doors_, {});
  for (size_t i = 0; i < snapshot.listeners.size(); ++i) {
    const route::Listener& listener = snapshot.listeners[i];
    listeners_.insert(listeners_before.extract(listener.state.get()));
    Ref<LocalListener>& local = listeners_[listener.state.get()];
    if (!local) {
      local = new LocalListener(context_, listener);
      all_listeners_.push_back(*local);
    }
    local->update(make_routes(snapshot, listener));

    doors_.insert(doors_before.extract(sockets[i].get()));
    doors_.try_emplace(sockets[i].get(), context_, doorman_, sockets[i]).first->second.lead_to(*local);
  }
  if (reads_datagrams_) for_each_flow_table([](FlowTable& table) { table.open(); });
  for (auto& [key, door] : doors_before) door.admit_queued();
  for (const auto& [state, listener] : listeners_before) listener->retire(snapshot.grace);
}

Ref<Routes> Site::make_routes(const route::Snapshot& snapshot, const route::Listener& listener) const {
  const auto local = [&](size_t pool) { return pools_.at(snapshot.pools[pool]->state.get()); };
  Ref<Routes> routes(new Routes);
  routes->listener = listener;
  if (listener.pool != route::kNoPool) routes->fallback = local(listener.pool);
  for (const size_t pool : listener.route_pools) routes->pools.push_back(local(pool));
  return routes;
}

void Site::stop(base::Duration limit, std::function<void()> done) {
  stopping_ = true;
  for (auto& [key, door] : doors_) door.admit_queued();
  doors_.clear();
  for (LocalListener& listener : all_listeners_) listener.retire(limit);
  listeners_.clear();
  on_stopped_ = std::move(done);
  report_if_stopped();
}

void Site::for_each_flow_table(base::FunctionRef<void(FlowTable&)> visit) {
  for (auto& [key, door] : doors_) std::ranges::for_each(door.flow_tables(), visit);
}

FlowRecords Site::give_up_flows() {
  reads_datagrams_ = false;
  auto flows = std::make_shared<std::vector<FlowRecord>>();
  for_each_flow_table([&](FlowTable& table) { table.give_up_flows(*flows); });
  return flows;
}

void Site::resume_flows(std::vector<FlowRecord>& flows) {
  reads_datagrams_ = true;
  std::map<std::pair<std::string_view, std::string_view>, std::pair<LocalPool*, ring::Index>> places;
  for (const auto& [state, pool] : pools_) {
    for (ring::Index index = 0; index < pool->size(); ++index) {
      places[{pool->settings().name, pool->backend(index).name()}] = {pool.get(), index};
    }
  }
  for_each_flow_table([&](FlowTable& table) {
    for (FlowRecord& flow : flows) {
      const auto place = table.is_home_of(flow) ? places.find({flow.pool, flow.backend}) : places.end();
      if (place != places.end()) table.resume(flow, *place->second.first, place->second.second);
    }
    table.open();
  });
}

void Site::report_if_stopped() {
  if (on_stopped_ && all_listeners_.empty()) std::exchange(on_stopped_, nullptr)();
}

void Site::shut_down() {
  on_stopped_ = nullptr;
  doorman_.leave();
  doors_.clear();
  for (LocalListener& listener : all_listeners_) listener.abort_sessions();
  listeners_.clear();
  pools_.clear();
  context_.access_log.flush();
  context_.loop.stop();
}

}  // namespace ringway::proxy
