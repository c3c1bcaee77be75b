#include "wire/keepalive.h"

namespace ringway::wire {

void Keepalive::configure(const config::Keepalive& settings) {
  settings_ = settings;
  trim(settings.max);
}

Http1Client* Keepalive::take(base::Time since) {
  if (idle_.empty() || idle_.back().idle_since_ < since) return nullptr;
  Http1Client& connection = idle_.back();
  remove(connection);
  return &connection;
}

void Keepalive::put(Http1Client& connection) {
  connection.keepalive_ = this;
  connection.idle_since_ = connection.socket_.loop().now();
  connection.socket_.expire_after(settings_.idle);
  idle_.push_back(connection);
  trim(settings_.max);
}

void Keepalive::remove(Http1Client& connection) {
  connection.keepalive_ = nullptr;
  idle_.erase(idle_.iterator_to(connection));
}

void Keepalive::trim(size_t most) {
  while (idle_.size() > most) idle_.front().close();
}

}  // namespace ringway::wire
