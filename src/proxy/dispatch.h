// The backends that one request or connection is tried on: the pick, the retry decision, and what is counted.
#pragma once

#include <memory>
#include <vector>

#include "proxy/local_pool.h"
#include "route/key.h"
#include "wire/dial.h"

namespace ringway::proxy {

class PlaceWait;

class Dispatch : public Work {
 protected:
  // What may be done with the work after a failure.
  enum class Repeat : uint8_t { never, if_unsent, always };

  Dispatch() = default;
  ~Dispatch() = default;

  // Each leads to one call of `attempt` or `give_up`: at once, or after a wait in the backend's queue.
  // `kept` is the backend that the work had in another process, which must be one that takes pins.
  void begin(LocalPool& pool, const route::Traffic& traffic, ring::Index kept = ring::kNobody);
  void retry(base::Failure failure, Repeat repeat);
  virtual void attempt() = 0;
  virtual void give_up(base::Cause cause) = 0;

  // Carries on another's work on the same backend.
  void take_over(Dispatch& other);
  void leave_backend();
  // For work that outlives its failures: those so far no longer rule a backend out.
  void forget_attempts() { tried_.clear(); }

  // Each does nothing while the access log is off.
  void note_bytes(uint64_t in, uint64_t out) {
    if (!access_) return;
    access_->bytes_in += in;
    access_->bytes_out += out;
  }
  void note_error(std::string_view error) {
    if (access_ && access_->error.empty()) access_->error = error;
  }
  void log_access(AccessLog& log);

  void note_connected();
  // The backend has taken the work, so there will be no other attempt.
  void note_served();
  // A session that is pinned to the backend is alive.
  void note_pin();

  // How to reach the backend. `ends` gives those of the client's own connection, if they are needed.
  wire::Dial dial(const route::Peer& peer, base::FunctionRef<std::optional<base::Ends>()> ends) const;

  LocalPool& pool() const { return *pool_; }
  LocalBackend& backend() const { return *backend_; }
  bool is_keyed() const { return keyed_; }
  // Once a backend may have had the request, a keepalive connection would blur whether the next one had it too.
  bool needs_new_connection() const { return needs_new_connection_; }
  // Whether the response may need a pin even if it sets no cookie.
  bool pin_is_due() const { return pin_is_due_; }

  std::unique_ptr<Access> access_;  // null while the access log is off

 private:
  ring::Index read_pin(const http::Request& request, const route::Key& key);
  void enter(LocalBackend& backend);
  void on_wait_over(bool admitted);
  void make_attempt();
  void fail_for(base::Cause cause);
  std::string_view reason() const;
  void refuse(base::Cause cause);
  void record(base::Cause cause, bool echo = false);
  bool move_to_successor();
  ring::Index find_untried(const route::BackendState* also_tried) const;
  bool may_resend(ring::Index next, bool first_time);

  route::Remap reason_ = route::Remap::down;
  bool keyed_ = false;
  bool made_room_ = false;
  bool maybe_received_ = false;
  bool needs_new_connection_ = false;
  bool pin_is_due_ = false;
  uint16_t receivers_ = 0;  // backends tried that may have received it
  Ref<LocalPool> pool_;
  Ref<LocalBackend> backend_;
  Ref<LocalBackend> owner_;  // null while it is `backend_`
  std::vector<Ref<LocalBackend>> tried_;
  std::shared_ptr<PlaceWait> wait_;
};

}  // namespace ringway::proxy
