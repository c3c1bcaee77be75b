// Connects a socket to the first of a target's endpoints that answers.
#pragma once

#include <memory>

#include "io/event.h"
#include "io/loop.h"
#include "io/target.h"
#include "io/timer.h"

namespace ringway::io {

class Dialer final : public Disposable, private Timer {
 public:
  // Tells the socket the outcome in a later turn, and then disposes of itself.
  Dialer(Socket& socket, std::shared_ptr<const Target> target, base::Duration timeout);
  void abandon();

 private:
  void dial();
  void on_ready(short ready);
  void on_timer() override;
  void conclude(int error);

  Socket& socket_;
  std::shared_ptr<const Target> target_;
  base::Time deadline_;
  size_t index_;
  size_t untried_;
  int error_ = 0;  // of a connect that failed at once
  Fd fd_;
  Event event_;
};

}  // namespace ringway::io
