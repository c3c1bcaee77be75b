// One worker's side of a backend: its keepalive connections, its counters and the work that it has in flight.
#pragma once

#include <boost/intrusive/list.hpp>

#include "io/timer.h"
#include "proxy/context.h"
#include "wire/keepalive.h"

namespace ringway::proxy {

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

// A request or tunnel.
class Work : public boost::intrusive::list_base_hook<AutoUnlink> {
 public:
  // Its backend was removed and the grace is over. It must leave the backend before it returns.
  virtual void cut() = 0;

 protected:
  ~Work() = default;
};

class LocalBackend final : public Counted<LocalBackend>, private io::Timer {
 public:
  LocalBackend(Context& context, const route::Backend& backend);

  void update(const route::Backend& backend, const config::Keepalive& keepalive);
  void retire(base::Duration grace);

  void enter(Work& work);
  void leave(Work& work);

  const std::shared_ptr<route::BackendState>& state() const { return backend_.state; }
  const std::shared_ptr<const io::Target>& target() const { return backend_.target; }
  const std::string& authority() const { return backend_.authority; }
  route::BackendCounters& counters() const { return counters_; }
  wire::Keepalive& keepalive() { return keepalive_; }
  // Changes whenever connections opened until then must not be used again.
  uint32_t generation() const { return generation_; }

 private:
  void on_timer() override;

  route::Backend backend_;
  route::BackendCounters& counters_;
  uint32_t generation_ = 0;
  wire::Keepalive keepalive_;
  boost::intrusive::list<Work, boost::intrusive::constant_time_size<false>> work_;
};

}  // namespace ringway::proxy
