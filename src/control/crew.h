// All the workers, as the control thread deals with them. Every callback comes on the control thread.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "io/loop.h"
#include "proxy/worker.h"

namespace ringway::control {

class Crew {
 public:
  using Done = std::function<void()>;

  Crew(io::Loop& loop, unsigned workers, bool awaits_flows, const proxy::OnSuspect& on_suspect);

  // A worker that is still busy with an earlier snapshot skips to the latest.
  void apply(std::shared_ptr<const route::Snapshot> snapshot, proxy::Sockets sockets);
  // When every worker follows the latest snapshot or a later one, which may be at once.
  void when_applied(Done done);
  void ping(Done done);
  void stop(base::Duration limit, Done done);
  void give_up_flows(std::function<void(proxy::FlowRecords)> done);
  void resume_flows(const proxy::FlowRecords& flows);

 private:
  struct Member {
    std::unique_ptr<proxy::Worker> worker;
    uint64_t sent = 0;
    uint64_t applied = 0;
  };

  void update(Member& member);
  void release_waiters();
  // A function for each worker to call on its own thread; `done` follows the last.
  Done after_all(Done done);

  io::Loop& loop_;
  std::shared_ptr<const route::Snapshot> snapshot_;
  proxy::Sockets sockets_;
  uint64_t version_ = 0;
  std::deque<std::pair<uint64_t, Done>> waiters_;
  proxy::Commons commons_;
  std::vector<Member> members_;
};

}  // namespace ringway::control
