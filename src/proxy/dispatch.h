// The backends that one request or connection is tried on: the pick, the retry decision, and what is counted.
#pragma once

#include <optional>
#include <vector>

#include "proxy/local_pool.h"
#include "route/key.h"

namespace ringway::proxy {

class Dispatch : public Work {
 protected:
  // What may be done with the work after a failure.
  enum class Repeat : uint8_t { never, if_unsent, always };

  Dispatch() = default;
  ~Dispatch() = default;

  // Picks the first backend, or says why there is none.
  std::optional<base::Cause> begin(LocalPool& pool, const route::Traffic& traffic);
  // Records the failure. True if `backend` is now the one to try next.
  bool retry(base::Failure failure, Repeat repeat);
  // Carries on another's work on the same backend.
  void take_over(Dispatch& other);
  void leave_backend();

  void note_connected();
  // The backend has taken the work, so there will be no other attempt.
  void note_served();

  LocalPool& pool() const { return *pool_; }
  LocalBackend& backend() const { return *backend_; }
  // Once a backend may have had the request, a keepalive connection would blur whether the next one had it too.
  bool needs_new_connection() const { return needs_new_connection_; }

 private:
  void record(base::Cause cause);
  bool move_to_successor();

  Ref<LocalPool> pool_;
  Ref<LocalBackend> backend_;
  Ref<LocalBackend> owner_;  // null while it is `backend_`
  std::vector<Ref<LocalBackend>> tried_;
  uint64_t hash_ = 0;
  uint16_t receivers_ = 0;  // backends tried that may have received it
  route::Remap reason_ = route::Remap::down;
  bool maybe_received_ = false;
  bool needs_new_connection_ = false;
};

}  // namespace ringway::proxy
