#include "proxy/door.h"

namespace ringway::proxy {

Door::Door(Context& context, Doorman& doorman, std::shared_ptr<const io::ListenSockets> sockets)
    : loop_(context.loop), sockets_(std::move(sockets)) {
  for (const unsigned index : sockets_->served_by(context.index, context.commons.workers)) {
    if (sockets_->takes_datagrams()) {
      flow_tables_.emplace_back(context, *sockets_, index, listener_);
      continue;
    }
    acceptors_.emplace_back(loop_, sockets_->fd(index),
                            [this, &doorman](io::Fd fd, const std::optional<base::Ip>& peer) {
                              doorman.on_accept(*listener_, std::move(fd), peer);
                            });
  }
}

void Door::lead_to(LocalListener& listener) {
  listener_ = &listener;
  const config::Listener& settings = listener.settings();
  const bool speaks_first = settings.protocol == config::Protocol::http || settings.tls || settings.proxy_protocol;
  for (io::Acceptor& acceptor : acceptors_) acceptor.set_client_speaks_first(speaks_first);
}

void Door::admit_queued() {
  for (io::Acceptor& acceptor : acceptors_) acceptor.accept_queued();
}

}  // namespace ringway::proxy
