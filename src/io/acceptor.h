// The accept loop of one listening socket.
#pragma once

#include <functional>
#include <optional>

#include "base/ip.h"
#include "io/event.h"
#include "io/fd.h"
#include "io/timer.h"

namespace ringway::io {

class Acceptor final : private Timer {
 public:
  // A Unix peer has no address. The function must not destroy the acceptor.
  using OnAccept = std::function<void(Fd fd, const std::optional<base::Ip>& peer)>;

  Acceptor(Loop& loop, int fd, OnAccept on_accept);

  // Takes the connections that are already queued, which closing the socket would reset.
  void accept_queued();

 private:
  void on_ready(short ready);
  void on_timer() override;
  void accept(unsigned most);

  int fd_;
  OnAccept on_accept_;
  Event event_;
};

}  // namespace ringway::io
