#include "proxy/local_pool.h"

#include <unordered_map>

namespace ringway::proxy {

LocalPool::LocalPool(Context& context, const std::shared_ptr<const route::Pool>& pool)
    : context_(context), counters_((*pool->state)[context.index]) {
  update(pool, {});
}

void LocalPool::update(const std::shared_ptr<const route::Pool>& pool, base::Duration grace) {
  const bool same_backends = pool_ && pool_->backends == pool->backends && pool_->config == pool->config;
  pool_ = pool;
  if (same_backends) return;

  std::unordered_map<const route::BackendState*, Ref<LocalBackend>> before;
  for (Ref<LocalBackend>& backend : backends_) {
    const route::BackendState* state = backend->state().get();
    before.emplace(state, std::move(backend));
  }
  backends_.clear();
  for (const route::Backend& backend : *pool->backends) {
    auto kept = before.extract(backend.state.get());
    backends_.push_back(kept ? std::move(kept.mapped()) : Ref<LocalBackend>(new LocalBackend(context_, backend)));
    backends_.back()->update(backend, settings().keepalive);
  }
  for (const auto& [state, backend] : before) backend->retire(grace);
}

void LocalPool::retire(base::Duration grace) {
  for (const Ref<LocalBackend>& backend : backends_) backend->retire(grace);
}

}  // namespace ringway::proxy
