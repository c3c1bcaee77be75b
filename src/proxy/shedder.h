// Makes room on one worker by closing what does no work, the longest idle first.
#pragma once

#include "proxy/local_listener.h"

namespace ringway::proxy {

// It also sees to the memory that open connections take up between arrivals.
class Shedder final : private io::Timer {
 public:
  Shedder(Context& context, LocalListeners& listeners, LocalPools& pools);

  // Whether there is now room for one more, as far as that limit goes.
  bool make_room(const Need& need);

 private:
  void on_timer() override;
  bool close_idle_client(const Need& need);
  bool close_idle_backend_connections();

  Context& context_;
  LocalListeners& listeners_;
  LocalPools& pools_;
  base::Time next_backend_scan_;
};

// Counts a connection that was closed or turned away, and now and then logs it.
void note_shed(LocalListener& listener, route::Limit limit, route::Shed kind);

}  // namespace ringway::proxy
