#include "proxy/doorman.h"

#include <fcntl.h>

#include "proxy/greeting.h"
#include "proxy/shedder.h"
#include "route/client.h"

namespace ringway::proxy {
namespace {

using route::Limit;

// More are turned away at once, so that a flood does not keep every worker busy.
constexpr size_t kMostWaiting = 16;

// A trusted proxy speaks for many clients.
bool counts_as_client(const config::Listener& settings, const std::optional<base::Ip>& ip) {
  return settings.connections.per_client && ip && !route::is_trusted(settings.trusted_proxies, ip);
}

std::optional<Need> find_need(LocalListener& listener, const io::Fd& fd, const std::optional<base::Ip>& peer) {
  const Context& context = listener.context();
  if (context.is_out_of_memory()) return Need{Limit::memory};
  if (auto need = crowding_by(listener, peer)) return need;
  if (auto need = crowding(listener)) return need;
  return context.loop.is_reserved(fd) ? std::optional(Need{Limit::descriptors}) : std::nullopt;
}

}  // namespace

std::optional<Need> crowding(LocalListener& listener) {
  const route::ListenerState& state = *listener.routes()->listener.state;
  const std::optional<unsigned>& most = listener.settings().connections.total;
  if (most && state.sum([](const route::ListenerCounters& each) -> auto& { return each.active; }) >= *most) {
    return Need{Limit::listener, &state};
  }
  const Context& context = listener.context();
  if (context.commons.connections.load(std::memory_order_relaxed) < context.limits.connections) return std::nullopt;
  return Need{Limit::connections};
}

std::optional<Need> crowding_by(LocalListener& listener, const std::optional<base::Ip>& ip) {
  if (!counts_as_client(listener.settings(), ip)) return std::nullopt;
  const route::ListenerState& state = *listener.routes()->listener.state;
  const base::Ip client = route::client_of(*ip);
  if (state.clients.of(client) < *listener.settings().connections.per_client) return std::nullopt;
  return Need{Limit::client, &state, client};
}

std::shared_ptr<void> seat_for(LocalListener& listener, const std::optional<base::Ip>& ip) {
  if (!counts_as_client(listener.settings(), ip)) return nullptr;
  const std::shared_ptr<route::ListenerState>& state = listener.routes()->listener.state;
  const base::Ip client = route::client_of(*ip);
  state->clients.add(client);
  return {state.get(), [state, client](void*) { state->clients.remove(client); }};
}

Doorman::Doorman(Context& context) : context_(context) {
  const std::lock_guard lock(context.commons.mutex);
  context.commons.doormen[context.index] = this;
}

void Doorman::leave() {
  waiting_.clear();
  const std::lock_guard lock(context_.commons.mutex);
  context_.commons.doormen[context_.index] = nullptr;
}

void Doorman::on_accept(LocalListener& listener, io::Fd fd, const std::optional<base::Ip>& peer) {
  const std::optional<Need> need = find_need(listener, fd, peer);
  if (!need) return admit(listener, std::move(fd), peer);
  Arrival arrival{&listener, std::move(fd), peer, *need};
  const bool has_room = context_.make_room(*need);
  // One that holds a reserved descriptor must not wait.
  if (has_room || context_.commons.workers == 1 || waiting_.size() >= kMostWaiting ||
      context_.loop.is_reserved(arrival.fd)) {
    return decide(std::move(arrival), has_room);
  }
  waiting_.push_back(std::move(arrival));
  if (waiting_.size() == 1) ask_next(context_.index, *need);
}

void Doorman::decide(Arrival arrival, bool has_room) {
  auto& [listener, fd, peer, need] = arrival;
  // Into the number that has just been freed.
  if (has_room && context_.loop.is_reserved(fd)) fd = context_.loop.claim(io::Fd(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)));
  if (!has_room || !fd) return note_shed(*listener, need.limit, route::Shed::fresh);
  // Memory is freed without a place being made.
  need.limit == Limit::memory ? on_accept(*listener, std::move(fd), peer) : admit(*listener, std::move(fd), peer);
}

void Doorman::ask_next(unsigned asker, const Need& need) {
  visit((context_.index + 1) % context_.commons.workers, [asker, need](Doorman& next) {
    if (next.context_.index == asker) return next.on_answer(false);
    if (!next.context_.make_room(need)) return next.ask_next(asker, need);
    next.visit(asker, [](Doorman& first) { first.on_answer(true); });
  });
}

void Doorman::on_answer(bool has_room) {
  if (waiting_.empty()) return;
  Arrival arrival = std::move(waiting_.front());
  waiting_.pop_front();
  if (!waiting_.empty()) ask_next(context_.index, waiting_.front().need);
  // A connection may have ended by itself meanwhile.
  has_room = has_room || !find_need(*arrival.listener, arrival.fd, arrival.peer);
  decide(std::move(arrival), has_room);
}

void Doorman::visit(unsigned worker, std::function<void(Doorman&)> task) const {
  const std::lock_guard lock(context_.commons.mutex);
  if (Doorman* host = context_.commons.doormen[worker]) {
    host->context_.loop.post([host, task = std::move(task)] { task(*host); });
  }
}

}  // namespace ringway::proxy
