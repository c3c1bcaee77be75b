// A thread that serves traffic. Its members are called from the control thread, and return at once; each `done` is
// called later, on the worker's thread.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "io/listen.h"
#include "proxy/commons.h"
#include "proxy/flow_record.h"
#include "route/snapshot.h"

namespace ringway::proxy {

// Called on a worker's thread when a backend's streak reaches the pool's `passive` limit. It is not called again for
// that streak until Streak::end.
using OnSuspect = std::function<void(std::shared_ptr<route::BackendState> backend, base::Cause cause)>;

// One for each of a snapshot's listeners, in their order. A listener keeps its connections for as long as it keeps its
// `state`, and sockets may pass from one listener to another.
using Sockets = std::vector<std::shared_ptr<const io::ListenSockets>>;

class Site;

class Worker {
 public:
  // The thread inherits the caller's signal mask. SIGPIPE must be ignored. Throws std::system_error.
  Worker(unsigned index, Commons& commons, OnSuspect on_suspect);
  Worker(const Worker&) = delete;
  // Cuts what is still open, and joins the thread.
  ~Worker();

  // By `done`, new work follows the snapshot, and the worker has let go of the sockets that it no longer needs.
  void apply(std::shared_ptr<const route::Snapshot> snapshot, Sockets sockets, std::function<void()> done);
  // Lets go of all sockets. `done` comes when the work in flight has ended, or has been cut after `limit`. Later
  // snapshots still steer that work, but their listeners are ignored.
  void stop(base::Duration limit, std::function<void()> done);
  // Reads no more datagrams, and ends its UDP flows here so that another process can carry them on.
  void give_up_flows(std::function<void(FlowRecords)> done);
  // Takes those that came in by its sockets, and begins to read datagrams.
  void resume_flows(FlowRecords flows);
  // Shows that the thread still turns.
  void ping(std::function<void()> done);

 private:
  std::unique_ptr<Site> site_;
  std::thread thread_;
};

}  // namespace ringway::proxy
