#include "proxy/local_pool.h"

#include <algorithm>
#include <unordered_map>

namespace ringway::proxy {
namespace {

bool needs_gates(const config::Pool& pool) {
  return pool.spill || pool.capacity.max_active != 0 ||
         std::ranges::any_of(pool.backends, [](const config::Backend& each) { return each.max_active.has_value(); });
}

}  // namespace

LocalPool::LocalPool(Context& context, const std::shared_ptr<const route::Pool>& pool)
    : context_(context), counters_(pool->state->counters[context.index]), rebalancer_(context.loop, *this) {
  update(pool, {});
}

void LocalPool::update(const std::shared_ptr<const route::Pool>& pool, base::Duration grace) {
  const std::shared_ptr<const route::Pool> before = std::exchange(pool_, pool);
  if (before == pool) return;
  if (!before || before->backends != pool->backends || before->config != pool->config) {
    match_backends(grace, before && !config::same_transport(*before->config, settings()));
  }
  for (ring::Index index = 0; index < size(); ++index) backend(index).observe(*pool, index);
  const bool same_hash = !before || ring::hash_alike(before->config->ring.algorithm, settings().ring.algorithm);
  if (!same_hash) pool->state->hot_keys.forget();
  rebalancer_.review(same_hash);
}

void LocalPool::match_backends(base::Duration grace, bool new_transport) {
  std::unordered_map<const route::BackendState*, Ref<LocalBackend>> before;
  for (Ref<LocalBackend>& backend : backends_) {
    const route::BackendState* state = backend->state().get();
    before.emplace(state, std::move(backend));
  }
  backends_.clear();
  const bool gated = needs_gates(settings());
  for (ring::Index index = 0; index < pool_->backends->size(); ++index) {
    auto kept = before.extract((*pool_->backends)[index].state.get());
    backends_.push_back(kept ? std::move(kept.mapped()) : Ref<LocalBackend>(new LocalBackend(context_, *pool_, index)));
    backends_.back()->configure(*pool_, index, gated, new_transport);
  }
  for (const auto& [state, backend] : before) backend->retire(grace);
}

void LocalPool::retire(base::Duration grace) {
  for (const Ref<LocalBackend>& backend : backends_) backend->retire(grace);
}

}  // namespace ringway::proxy
