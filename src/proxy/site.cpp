#include "proxy/site.h"

#include "proxy/greeting.h"

namespace ringway::proxy {

Site::Door::Door(Context& context, std::shared_ptr<const io::ListenSockets> sockets) : sockets_(std::move(sockets)) {
  if (sockets_->takes_datagrams()) {
    flows_.emplace(context, *sockets_, listener_);
    return;
  }
  acceptor_.emplace(context.loop, sockets_->fd(context.index),
                    [this](io::Fd fd, const std::optional<base::Ip>& peer) { admit(*listener_, std::move(fd), peer); });
}

Site::Site(unsigned index, OnSuspect on_suspect) : context_(index, std::move(on_suspect)) {
  context_.on_listener_gone = [this] { report_if_stopped(); };
}

void Site::run() { context_.loop.run(); }

void Site::apply(const route::Snapshot& snapshot, const Sockets& sockets) {
  context_.access_log.configure(snapshot);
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
    doors_.try_emplace(sockets[i].get(), context_, sockets[i]).first->second.lead_to(*local);
  }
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

void Site::report_if_stopped() {
  if (on_stopped_ && all_listeners_.empty()) std::exchange(on_stopped_, nullptr)();
}

void Site::shut_down() {
  on_stopped_ = nullptr;
  doors_.clear();
  for (LocalListener& listener : all_listeners_) listener.abort_sessions();
  listeners_.clear();
  pools_.clear();
  context_.access_log.flush();
  context_.loop.stop();
}

}  // namespace ringway::proxy
