// Everything that one worker serves, and how it passes from one snapshot to the next. Used on that worker's thread.
#pragma once

#include <map>
#include <memory>

#include "proxy/door.h"
#include "proxy/shedder.h"

namespace ringway::proxy {

class Site {
 public:
  Site(unsigned index, Commons& commons, OnSuspect on_suspect);

  io::Loop& loop() { return context_.loop; }
  // Until `shut_down`.
  void run();

  void apply(const route::Snapshot& snapshot, const Sockets& sockets);
  void stop(base::Duration limit, std::function<void()> done);
  FlowRecords give_up_flows();
  void resume_flows(std::vector<FlowRecord>& flows);
  void shut_down();

 private:
  void apply_pools(const route::Snapshot& snapshot);
  void apply_listeners(const route::Snapshot& snapshot, const Sockets& sockets);
  Ref<Routes> make_routes(const route::Snapshot& snapshot, const route::Listener& listener) const;
  void for_each_flow_table(base::FunctionRef<void(FlowTable&)> visit);
  void report_if_stopped();

  Context context_;
  LocalListeners all_listeners_;  // with those that are retired and still have sessions
  LocalPools pools_;
  std::map<const route::ListenerState*, Ref<LocalListener>> listeners_;
  Shedder shedder_;
  Doorman doorman_;
  std::map<const io::ListenSockets*, Door> doors_;
  bool reads_datagrams_;
  bool stopping_ = false;
  std::function<void()> on_stopped_;
};

}  // namespace ringway::proxy
