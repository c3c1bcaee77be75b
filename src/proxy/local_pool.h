// One worker's side of a pool. It is updated in place, so that a retry sees the newest snapshot.
#pragma once

#include <map>
#include <vector>

#include "proxy/local_backend.h"
#include "proxy/rebalancer.h"

namespace ringway::proxy {

class LocalPool final : public Counted<LocalPool> {
 public:
  LocalPool(Context& context, const std::shared_ptr<const route::Pool>& pool);

  // Backends that the new pool lacks are retired with `grace`.
  void update(const std::shared_ptr<const route::Pool>& pool, base::Duration grace);
  void retire(base::Duration grace);

  Context& context() const { return context_; }
  const route::Pool& routing() const { return *pool_; }
  const config::Pool& settings() const { return *pool_->config; }
  route::PoolCounters& counters() const { return counters_; }
  LocalBackend& backend(size_t index) const { return *backends_[index]; }
  size_t size() const { return backends_.size(); }
  route::Sampler& sampler() { return sampler_; }
  Rebalancer& rebalancer() { return rebalancer_; }

 private:
  void match_backends(base::Duration grace, bool new_transport);

  Context& context_;
  std::shared_ptr<const route::Pool> pool_;
  route::PoolCounters& counters_;
  std::vector<Ref<LocalBackend>> backends_;
  route::Sampler sampler_;
  Rebalancer rebalancer_;
};

using LocalPools = std::map<const route::PoolState*, Ref<LocalPool>>;

}  // namespace ringway::proxy
