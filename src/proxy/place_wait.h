// Waiting in a backend's queue, which all workers share, for a place under its cap.
#pragma once

#include <functional>
#include <memory>

#include "proxy/local_backend.h"

namespace ringway::proxy {

class PlaceWait final : public std::enable_shared_from_this<PlaceWait>, private io::Timer {
 public:
  // If `admitted`, the place is the caller's to use. It may destroy the wait.
  using Done = std::function<void(bool admitted)>;

  PlaceWait(io::Loop& its_loop, LocalBackend& backend, Done done)
      : Timer(its_loop), backend_(&backend), done_(std::move(done)) {}
  // Gives up the wait, or the place that came too late.
  ~PlaceWait();

  // False if the queue is full. `done` comes in a later turn.
  bool join(const config::Capacity& settings);
  base::Clock::duration waited() const { return loop().now() - since_; }

 private:
  void on_timer() override;

  Ref<LocalBackend> backend_;
  Done done_;
  route::Gate::Waiter waiter_;
  base::Time since_ = loop().now();
  bool waiting_ = false;
};

}  // namespace ringway::proxy
