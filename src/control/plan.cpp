// Comparing where two pools place keys.
#include "control/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "ring/movement.h"
#include "route/compile.h"
#include "route/key.h"

namespace ringway::control {
namespace {

using Shares = PoolPlan::Shares;

std::vector<ring::Node> nodes_of(const config::Pool& pool) { return config::nodes_of(pool.backends); }

std::shared_ptr<const route::Pool> compile_on(const config::Pool& config, std::shared_ptr<const ring::Placement> whole,
                                              std::span<const ring::Index> down) {
  // The picker asks only whether a backend has a target.
  const auto target = std::make_shared<const io::Target>(std::vector<base::Endpoint>(1));
  auto backends = std::make_shared<std::vector<route::Backend>>();
  for (const config::Backend& backend : config.backends) backends->push_back({.name = backend.name, .target = target});
  route::Pool pool{.config = std::make_shared<const config::Pool>(config),
                   .backends = backends,
                   .whole = std::move(whole),
                   .conditions = std::vector<route::Condition>(backends->size())};
  for (const ring::Index index : down) pool.conditions[index].up = false;
  return route::compile(std::move(pool), {}, nullptr);
}

// A strict pool's keys wait for their owner, so health moves none.
const ring::Placement& holding(const route::Pool& pool) { return pool.config->strict ? *pool.configured : *pool.live; }

// The keys that wait for their owner are nobody's meanwhile.
std::vector<double> without_waiting(const route::Pool& pool, std::vector<double> shares) {
  for (size_t i = 0; i < shares.size(); ++i) shares[i] = pool.serving[i] ? shares[i] : 0;
  return shares;
}

Shares with_names(const route::Pool& pool, const std::vector<double>& shares) {
  Shares named;
  for (size_t i = 0; i < shares.size(); ++i) named.emplace_back(pool.config->backends[i].name, shares[i]);
  return named;
}

// What is left when each backend keeps `kept(its share before, its share after)`.
double moved_if_kept(const Shares& before, const Shares& after, double (*kept)(double, double)) {
  std::unordered_map<std::string_view, double> held(before.begin(), before.end());
  double stayed = 0;
  for (const auto& [name, share] : after) stayed += kept(held[name], share);
  constexpr double kRounding = 1e-9;
  return 1 - stayed < kRounding ? 0 : 1 - stayed;
}

// With unrelated keys, traffic stays only where both happen to give the same backend.
double moved_by_chance(const Shares& before, const Shares& after) {
  return moved_if_kept(before, after, [](double a, double b) { return a * b; });
}

// The shares that the weights, or the tokens, ask for.
Shares ideal_shares(const route::Pool& pool) {
  if (pool.config->ring.algorithm == ring::Algorithm::tokens) return with_names(pool, holding(pool).shares());
  std::vector<double> weights;
  weights.reserve(pool.serving.size());
  for (size_t i = 0; i < pool.serving.size(); ++i) {
    weights.push_back(pool.config->strict || pool.serving[i] ? pool.config->backends[i].weight : 0);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight = total > 0 ? weight / total : 0;
  return with_names(pool, weights);
}

double least_move(const route::Pool& before, const route::Pool& after) {
  return moved_if_kept(ideal_shares(before), ideal_shares(after), [](double a, double b) { return std::min(a, b); });
}

std::vector<ring::Index> owners_of(const route::Pool& pool, std::span<const std::string_view> keys) {
  const ring::Placement& placement = holding(pool);
  std::vector<ring::Index> owners;
  owners.reserve(keys.size());
  std::string storage;
  for (const std::string_view text : keys) {
    owners.push_back(placement.owner(route::hash_of(route::typed_key(*pool.config, text, false, storage), placement)));
  }
  return owners;
}

// One pool with the owners of some keys, and its backends' shares.
struct Survey {
  std::vector<ring::Index> owners;
  Shares shares;
};

Survey survey(const route::Pool& pool, std::span<const std::string_view> keys, uint32_t draw) {
  if (keys.empty()) return {ring::sample_owners(holding(pool), draw), with_names(pool, key_shares(pool))};
  std::vector<ring::Index> owners = owners_of(pool, keys);
  const std::vector<double> shares = without_waiting(pool, ring::shares_among(owners, pool.serving.size()));
  return {std::move(owners), with_names(pool, shares)};
}

bool has_address(const config::KeySource& source) {
  return std::ranges::count(source, config::KeyPart::Kind::client_ip, &config::KeyPart::kind) != 0;
}

bool is_random(const config::Pool& pool) { return pool.key.front().front().kind == config::KeyPart::Kind::random; }

PoolPlan compare(const route::Pool& before, const route::Pool& after, std::span<const std::string_view> keys) {
  // One list of keys cannot stand for two sources.
  if (before.config->key.front() != after.config->key.front()) keys = {};
  const bool unrelated = keys.empty() && changes_keys(*before.config, *after.config);
  Survey from = survey(before, keys, 0);
  Survey to = survey(after, keys, unrelated ? 1 : 0);
  const ring::Movement movement =
      ring::measure_movement(nodes_of(*before.config), from.owners, nodes_of(*after.config), to.owners);

  PoolPlan plan{.pool = after.config->name,
                .moved = unrelated ? moved_by_chance(from.shares, to.shares) : movement.moved,
                .minimum = before.serving_weight + after.serving_weight > 0 ? least_move(before, after) : 0,
                .counted = !keys.empty(),
                .before = std::move(from.shares),
                .after = std::move(to.shares)};
  const auto name = [](const Shares& all, ring::Index index) { return index == ring::kNobody ? "" : all[index].first; };
  for (const ring::Flow& flow : movement.flows) {
    plan.flows.push_back({name(plan.before, flow.from), name(plan.after, flow.to), flow.share});
  }
  return plan;
}

}  // namespace

std::shared_ptr<const route::Pool> compile_offline(const config::Pool& config, std::span<const ring::Index> down,
                                                   const route::Pool* similar) {
  const std::vector<ring::Node> nodes = nodes_of(config);
  const bool fits = similar != nullptr && similar->config->ring == config.ring && nodes_of(*similar->config) == nodes;
  return compile_on(config, fits ? similar->whole : ring::build(config.ring, nodes), down);
}

bool changes_keys(const config::Pool& before, const config::Pool& after) {
  const config::KeySource& source = after.key.front();
  return before.key.front() != source || (has_address(source) && before.client_prefix != after.client_prefix);
}

bool changes_later_keys(const config::Pool& before, const config::Pool& after) {
  if (changes_keys(before, after)) return false;
  return before.key != after.key ||
         (before.client_prefix != after.client_prefix && std::ranges::any_of(after.key, has_address));
}

std::string_view why_unmeasurable(const config::Pool& before, const config::Pool& after) {
  if (before.discovery != after.discovery) return "the pool's dns or srv entries change";
  if (changes_later_keys(before, after)) return "traffic without the first key source gets other keys";
  return {};
}

std::optional<double> move_limit(const config::Pool& before, const config::Pool& after) {
  return after.max_moved ? after.max_moved : before.max_moved;
}

ring::Index serving_owner(const route::Pool& pool, uint64_t hash) {
  const ring::Index owner = holding(pool).owner(hash);
  return owner != ring::kNobody && pool.serving[owner] ? owner : ring::kNobody;
}

std::vector<double> key_shares(const route::Pool& pool) { return without_waiting(pool, holding(pool).shares()); }

double moved_share(const route::Pool& before, const route::Pool& after) {
  if (changes_keys(*before.config, *after.config)) {
    return moved_by_chance(with_names(before, key_shares(before)), with_names(after, key_shares(after)));
  }
  if (&holding(before) == &holding(after)) return 0;
  return ring::measure_movement({holding(before), nodes_of(*before.config)}, {holding(after), nodes_of(*after.config)})
      .moved;
}

double planned_move(const config::Pool& before, const ring::Placement& before_placement, const config::Pool& after,
                    const ring::Placement& after_placement) {
  const auto borrow = [](const ring::Placement& placement) {
    return std::shared_ptr<const ring::Placement>(std::shared_ptr<void>(), &placement);
  };
  return moved_share(*compile_on(before, borrow(before_placement), {}),
                     *compile_on(after, borrow(after_placement), {}));
}

bool moves_too_much(double moved, double limit) {
  constexpr double kStandardErrors = 3;
  return moved > limit + kStandardErrors * std::sqrt(limit * (1 - limit) / ring::kSampleKeys);
}

PoolPlan plan_pool(const config::Pool* before, const config::Pool* after, std::span<const std::string_view> keys) {
  const config::Pool& latest = after != nullptr ? *after : *before;
  if (is_random(latest) || (before != nullptr && is_random(*before))) keys = {};
  const auto is_known = [](const config::Pool* pool) { return pool != nullptr && pool->discovery.empty(); };
  const auto from = is_known(before) ? compile_offline(*before) : nullptr;
  const auto to = is_known(after) ? compile_offline(*after, {}, from.get()) : nullptr;
  if (from && to) return compare(*from, *to, keys);

  PoolPlan plan{.pool = latest.name};
  if (from) plan.before = survey(*from, keys, 0).shares;
  if (to) plan.after = survey(*to, keys, 0).shares;
  return plan;
}

}  // namespace ringway::control
