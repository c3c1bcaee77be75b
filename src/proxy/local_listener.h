// One worker's side of a listener, and the client connections that it accepted.
#pragma once

#include <boost/intrusive/list.hpp>

#include "proxy/local_pool.h"

namespace ringway::proxy {

class LocalListener;

// A listener as one snapshot has it. A request keeps the one that it began under.
struct Routes : Counted<Routes> {
  route::Listener listener;
  Ref<LocalPool> fallback;            // may be null
  std::vector<Ref<LocalPool>> pools;  // for each route
};

// A client's connection. It keeps its listener alive.
class Session : public io::Disposable, public boost::intrusive::list_base_hook<AutoUnlink> {
 public:
  // Ends at the next point at which no work is lost. It must not end before it returns.
  virtual void drain() {}
  // Ends now.
  virtual void abort() = 0;

  LocalListener& listener() const { return *listener_; }

 protected:
  explicit Session(LocalListener& listener);
  ~Session() override;
  // Leaves the listener, and is deleted at the end of the turn.
  void end();

 private:
  Ref<LocalListener> listener_;
};

class LocalListener final : public Counted<LocalListener>,
                            public boost::intrusive::list_base_hook<AutoUnlink>,
                            private io::Timer {
 public:
  LocalListener(Context& context, const route::Listener& listener);
  ~LocalListener();

  void update(Ref<Routes> routes) { routes_ = std::move(routes); }
  // Drains its sessions, and aborts those that are left after `grace`.
  void retire(base::Duration grace);
  void abort_sessions();
  bool is_retired() const { return grace_ends_ != base::Time::max(); }

  Context& context() const { return context_; }
  const config::Listener& settings() const { return *routes_->listener.config; }
  route::ListenerCounters& counters() const { return counters_; }
  const Ref<Routes>& routes() const { return routes_; }

 private:
  friend class Session;
  void on_timer() override { abort_sessions(); }

  Context& context_;
  route::ListenerCounters& counters_;
  Ref<Routes> routes_;
  base::Time grace_ends_ = base::Time::max();
  boost::intrusive::list<Session, boost::intrusive::constant_time_size<false>> sessions_;
};

}  // namespace ringway::proxy
