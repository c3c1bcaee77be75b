// Decides whether a new connection is let in. At a limit an idle one makes way, on this worker or on another.
#pragma once

#include <deque>

#include "proxy/local_listener.h"

namespace ringway::proxy {

// The limit on the number of connections that one more would pass, if any.
std::optional<Need> crowding(LocalListener& listener);
// The same for the limit on one client's.
std::optional<Need> crowding_by(LocalListener& listener, const std::optional<base::Ip>& ip);
// Counts a connection as the client's for as long as it is held. Null if the listener does not count them.
std::shared_ptr<void> seat_for(LocalListener& listener, const std::optional<base::Ip>& ip);

class Doorman {
 public:
  explicit Doorman(Context& context);

  void on_accept(LocalListener& listener, io::Fd fd, const std::optional<base::Ip>& peer);
  // No other worker will call on it.
  void leave();

 private:
  struct Arrival {
    Ref<LocalListener> listener;
    io::Fd fd;
    std::optional<base::Ip> peer;
    Need need;
  };

  void decide(Arrival arrival, bool has_room);
  void ask_next(unsigned asker, const Need& need);
  void on_answer(bool has_room);
  void visit(unsigned worker, std::function<void(Doorman&)> task) const;

  Context& context_;
  std::deque<Arrival> waiting_;  // the other workers are being asked about the first
};

}  // namespace ringway::proxy
