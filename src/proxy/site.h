// Everything that one worker serves, and how it passes from one snapshot to the next. Used on that worker's thread.
#pragma once

#include <map>
#include <memory>

#include "io/acceptor.h"
#include "proxy/flow_table.h"
#include "proxy/local_listener.h"

namespace ringway::proxy {

class Site {
 public:
  Site(unsigned index, OnSuspect on_suspect);

  io::Loop& loop() { return context_.loop; }
  // Until `shut_down`.
  void run();

  void apply(const route::Snapshot& snapshot, const Sockets& sockets);
  void stop(base::Duration limit, std::function<void()> done);
  void shut_down();

 private:
  // A listening socket and the listener that its connections now go to.
  class Door {
   public:
    Door(Context& context, std::shared_ptr<const io::ListenSockets> sockets);
    void lead_to(LocalListener& listener) { listener_ = &listener; }
    void admit_queued() {
      if (acceptor_) acceptor_->accept_queued();
    }

   private:
    std::shared_ptr<const io::ListenSockets> sockets_;
    Ref<LocalListener> listener_;
    // One or the other.
    std::optional<io::Acceptor> acceptor_;
    std::optional<FlowTable> flows_;
  };

  void apply_pools(const route::Snapshot& snapshot);
  void apply_listeners(const route::Snapshot& snapshot, const Sockets& sockets);
  Ref<Routes> make_routes(const route::Snapshot& snapshot, const route::Listener& listener) const;
  void report_if_stopped();

  Context context_;
  // With those that are retired and still have sessions.
  boost::intrusive::list<LocalListener, boost::intrusive::base_hook<boost::intrusive::list_base_hook<AutoUnlink>>,
                         boost::intrusive::constant_time_size<false>>
      all_listeners_;
  std::map<const route::PoolState*, Ref<LocalPool>> pools_;
  std::map<const route::ListenerState*, Ref<LocalListener>> listeners_;
  std::map<const io::ListenSockets*, Door> doors_;
  bool stopping_ = false;
  std::function<void()> on_stopped_;
};

}  // namespace ringway::proxy
