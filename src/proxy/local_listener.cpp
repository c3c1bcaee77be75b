#include "proxy/local_listener.h"

#include <algorithm>

namespace ringway::proxy {

Session::Session(LocalListener& listener) : listener_(&listener) {
  listener.sessions_.push_back(*this);
  listener.counters_.active.add();
  listener.context_.commons.connections.fetch_add(1, std::memory_order_relaxed);
}

Session::~Session() = default;

void Session::end() {
  unlink();
  listener_->counters_.active.subtract();
  listener_->context_.commons.connections.fetch_sub(1, std::memory_order_relaxed);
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

Session* LocalListener::longest_idle(base::FunctionRef<bool(const Idle&)> wanted) {
  // Many times what looking at one costs, so that searches take a small part of the time.
  constexpr std::chrono::microseconds kPausePerSession{2};
  Session* next = next_lined_up(wanted);
  if (next != nullptr || loop().now() < next_search_) return next;

  std::vector<std::pair<base::Clock::duration, Session*>> found;
  for (Session& session : sessions_) {
    if (const std::optional<Idle> idle = session.idle(); idle && wanted(*idle))
      found.emplace_back(idle->time, &session);
  }
  std::ranges::sort(found);
  for (const auto& [time, session] : found)
    sessions_.splice(sessions_.begin(), sessions_, sessions_.iterator_to(*session));
  lined_up_ = found.size();
  searched_at_ = loop().now();
  next_search_ = searched_at_ + counters_.active.get() * kPausePerSession;
  return next_lined_up(wanted);
}

Session* LocalListener::next_lined_up(base::FunctionRef<bool(const Idle&)> wanted) {
  for (; lined_up_ > 0 && !sessions_.empty(); --lined_up_) {
    const std::optional<Idle> idle = sessions_.front().idle();
    if (idle && idle->time >= loop().now() - searched_at_ && wanted(*idle)) return &sessions_.front();
    sessions_.splice(sessions_.end(), sessions_, sessions_.begin());
  }
  return nullptr;
}

void LocalListener::abort_sessions() {
  while (!sessions_.empty()) sessions_.front().abort();
}

}  // namespace ringway::proxy
