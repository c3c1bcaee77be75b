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

// Of a connection that can be closed without losing work.
struct Idle {
  base::Clock::duration time;
  std::optional<base::Ip> client;
  bool holds_memory = false;
};

// A client's connection. It keeps its listener alive.
class Session : public io::Disposable, public boost::intrusive::list_base_hook<AutoUnlink> {
 public:
  // Ends at the next point at which no work is lost. It must not end before it returns.
  virtual void drain() {}
  // Ends now.
  virtual void abort() = 0;
  virtual std::optional<Idle> idle() const { return std::nullopt; }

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
  // Null if none is idle and `wanted`, or if that would take another search too soon after the last.
  Session* longest_idle(base::FunctionRef<bool(const Idle&)> wanted);
  bool is_retired() const { return grace_ends_ != base::Time::max(); }

  Context& context() const { return context_; }
  const config::Listener& settings() const { return *routes_->listener.config; }
  route::ListenerCounters& counters() const { return counters_; }
  const Ref<Routes>& routes() const { return routes_; }

 private:
  friend class Session;
  void on_timer() override { abort_sessions(); }
  Session* next_lined_up(base::FunctionRef<bool(const Idle&)> wanted);

  Context& context_;
  route::ListenerCounters& counters_;
  Ref<Routes> routes_;
  base::Time grace_ends_ = base::Time::max();
  boost::intrusive::list<Session, boost::intrusive::constant_time_size<false>> sessions_;
  // A search lines the idle sessions up at the front of the list, so that requests need not keep it in order.
  size_t lined_up_ = 0;
  base::Time searched_at_;
  base::Time next_search_;
};

using LocalListeners =
    boost::intrusive::list<LocalListener, boost::intrusive::base_hook<boost::intrusive::list_base_hook<AutoUnlink>>,
                           boost::intrusive::constant_time_size<false>>;

}  // namespace ringway::proxy
