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

  // If so, then while connections come fast, the kernel keeps each back until its first bytes are there too, or for a
  // second. That saves a wake-up and three system calls. It is not always on, because closing the socket drops those
  // that are kept back without a word.
  void set_client_speaks_first(bool speaks_first);
  // Takes the connections that are already queued, which closing the socket would reset.
  void accept_queued();

 private:
  void on_ready(short ready);
  void on_timer() override;
  void accept(unsigned most);
  void review_pace();

  int fd_;
  OnAccept on_accept_;
  Event event_;
  std::optional<bool> client_speaks_first_;
  unsigned recent_ = 0;  // connections since the last review
  FunctionTimer review_;
};

}  // namespace ringway::io
