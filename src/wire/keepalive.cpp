#include "wire/keepalive.h"

namespace ringway::wire {

void BackendConnection::join(Keepalive& keepalive) {
  if (is_kept()) return;
  keepalive_ = &keepalive;
  keepalive.idle_.push_back(*this);
  keepalive.trim(keepalive.settings_.max);
}

void BackendConnection::leave_keepalive() {
  if (Keepalive* keepalive = std::exchange(keepalive_, nullptr))
    keepalive->idle_.erase(keepalive->idle_.iterator_to(*this));
}

base::Duration BackendConnection::idle_limit() const { return keepalive_->settings_.idle; }

void Keepalive::configure(const config::Keepalive& settings) {
  settings_ = settings;
  trim(settings.max);
}

BackendConnection* Keepalive::take(base::Time since) {
  if (idle_.empty() || idle_.back().idle_since_ < since) return nullptr;
  BackendConnection& connection = idle_.back();
  connection.leave_keepalive();
  return &connection;
}

BackendConnection* Keepalive::take_connecting() {
  return !idle_.empty() && idle_.back().is_connecting() ? take(base::Time::min()) : nullptr;
}

bool Keepalive::close_oldest() {
  if (idle_.empty() || idle_.front().idle_since_ == base::Time::max()) return false;
  trim(idle_.size() - 1);
  return true;
}

void Keepalive::trim(size_t most) {
  while (idle_.size() > most) {
    BackendConnection& oldest = idle_.front();
    oldest.leave_keepalive();
    oldest.on_dropped();
  }
}

}  // namespace ringway::wire
