#include "proxy/local_listener.h"

namespace ringway::proxy {

Session::Session(LocalListener& listener) : listener_(&listener) {
  listener.sessions_.push_back(*this);
  listener.counters_.active.add();
}

Session::~Session() = default;

void Session::end() {
  unlink();
  listener_->counters_.active.subtract();
  listener_->context_.loop.dispose(*this);
}

LocalListener::LocalListener(Context& context, const route::Listener& listener)
    : Timer(context.loop), context_(context), counters_((*listener.state)[context.index]) {}

LocalListener::~LocalListener() {
  boost::intrusive::list_base_hook<AutoUnlink>::unlink();
  context_.on_listener_gone();
}

void LocalListener::retire(base::Duration grace) {
  if (loop().now() + grace >= grace_ends_) return;
  grace_ends_ = loop().now() + grace;
  start(grace);
  for (Session& session : sessions_) session.drain();
}

void LocalListener::abort_sessions() {
  while (!sessions_.empty()) sessions_.front().abort();
}

}  // namespace ringway::proxy
