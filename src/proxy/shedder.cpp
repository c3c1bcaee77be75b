#include "proxy/shedder.h"

#include "base/log.h"

namespace ringway::proxy {
namespace {

using route::Limit;
using namespace std::chrono_literals;

constexpr base::Duration kMemoryCheck = 250ms;
constexpr base::Duration kWarningGap = 1min;
// What looking at one backend may cost, so that a large pool's scans take a small part of the time.
constexpr auto kPausePerBackend = 1us;

}  // namespace

Shedder::Shedder(Context& context, LocalListeners& listeners, LocalPools& pools)
    : Timer(context.loop), context_(context), listeners_(listeners), pools_(pools) {
  start(kMemoryCheck);
}

bool Shedder::make_room(const Need& need) {
  if (need.limit == Limit::descriptors && close_idle_backend_connections()) return true;
  if (need.limit != Limit::memory) return close_idle_client(need);
  do {
    base::free_spare_blocks();
  } while (context_.is_out_of_memory() && close_idle_client(need));
  return !context_.is_out_of_memory();
}

void Shedder::on_timer() {
  if (context_.is_out_of_memory()) make_room({Limit::memory});
  start(kMemoryCheck);
}

bool Shedder::close_idle_client(const Need& need) {
  const auto helps = [&](const Idle& idle) {
    if (need.limit == Limit::memory) return idle.holds_memory;
    return need.limit != Limit::client || (idle.client && route::client_of(*idle.client) == need.client);
  };
  Session* longest = nullptr;
  for (LocalListener& listener : listeners_) {
    if (need.listener != nullptr && listener.routes()->listener.state.get() != need.listener) continue;
    Session* idle = listener.longest_idle(helps);
    if (idle != nullptr && (longest == nullptr || idle->idle()->time > longest->idle()->time)) longest = idle;
  }
  if (longest == nullptr) return false;
  note_shed(longest->listener(), need.limit, route::Shed::idle);
  longest->abort();
  return true;
}

bool Shedder::close_idle_backend_connections() {
  if (loop().now() < next_backend_scan_) return false;
  size_t backends = 0;
  bool closed = false;
  for (const auto& [state, pool] : pools_) {
    backends += pool->size();
    for (size_t index = 0; index < pool->size(); ++index) closed |= pool->backend(index).keepalive().close_oldest();
  }
  if (!closed) next_backend_scan_ = loop().now() + backends * kPausePerBackend;
  return closed;
}

void note_shed(LocalListener& listener, Limit limit, route::Shed kind) {
  const auto index = static_cast<size_t>(limit);
  listener.counters().shed[index][static_cast<size_t>(kind)].add();
  Context& context = listener.context();
  if (context.loop.now() < context.next_warning) return;
  context.next_warning = context.loop.now() + kWarningGap;
  base::log(base::LogLevel::warning, "listener {}: shedding connections at the {} limit", listener.settings().name,
            route::kLimitLabels[index]);
}

}  // namespace ringway::proxy
