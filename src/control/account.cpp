// Working out shares and movement.
#include "control/account.h"

#include <algorithm>
#include <unordered_map>

#include "ring/movement.h"
#include "route/fingerprint.h"

namespace ringway::control {
namespace {

// Whether traffic is known by other keys than before. Only the first source is judged: how much traffic falls back on
// the others is not known here.
bool rekeyed(const config::Pool& before, const config::Pool& after) {
  const config::KeySource& source = after.key.front();
  const bool by_address = std::ranges::count(source, config::KeyPart::Kind::client_ip, &config::KeyPart::kind) != 0;
  return before.key.front() != source || (by_address && before.client_prefix != after.client_prefix);
}

// With unrelated keys, traffic stays only where both happen to give the same backend.
double moved_by_chance(const Account& before, const Account& after) {
  std::unordered_map<std::string_view, double> held;
  for (size_t i = 0; i < before.shares.size(); ++i) held[before.view.layout->nodes[i].name] = before.shares[i];
  double stayed = 0;
  for (size_t i = 0; i < after.shares.size(); ++i) stayed += held[after.view.layout->nodes[i].name] * after.shares[i];
  return std::max(1 - stayed, 0.0);
}

// A strict pool's keys wait for their owner, so health moves none.
const ring::Placement& serving(const route::Pool& pool) { return pool.config->strict ? *pool.configured : *pool.live; }

std::vector<double> shares_of(const route::Pool& pool) {
  std::vector<double> shares = serving(pool).shares();
  for (size_t i = 0; i < shares.size(); ++i) shares[i] = pool.serving[i] ? shares[i] : 0;
  return shares;
}

double moved_between(const Account& before, const Account& after) {
  const route::Pool& from = *before.view.routing;
  const route::Pool& to = *after.view.routing;
  if (rekeyed(*from.config, *to.config)) return moved_by_chance(before, after);
  if (&serving(from) == &serving(to)) return 0;
  return ring::measure_movement({serving(from), before.view.layout->nodes}, {serving(to), after.view.layout->nodes})
      .moved;
}

}  // namespace

Account next_account(const Account* before, const Change& change) {
  Account account{*change.after};
  const route::Pool& pool = *account.view.routing;
  const std::vector<ring::Node>& nodes = account.view.layout->nodes;
  const bool same_shares = before != nullptr && before->view.routing->live == pool.live &&
                           &serving(*before->view.routing) == &serving(pool) &&
                           before->view.routing->config->strict == pool.config->strict;
  account.shares = same_shares ? before->shares : shares_of(pool);
  account.fingerprint = route::fingerprint(*pool.config, nodes);
  account.live_fingerprint = route::live_fingerprint(account.fingerprint, pool, nodes);
  if (before == nullptr) return account;

  const double moved = moved_between(*before, account);
  const unsigned changes = std::max(change.flips, moved > 0 || account.fingerprint != before->fingerprint ? 1U : 0U);
  account.moved = moved;
  account.last_moved = changes > 0 ? moved : before->last_moved;
  account.totals = before->totals;
  Account::Total& total = account.totals[static_cast<size_t>(change.cause)];
  total.changes += changes;
  total.moved += moved;
  return account;
}

}  // namespace ringway::control
