// Working out shares and movement.
#include "control/account.h"

#include <algorithm>

#include "control/plan.h"
#include "route/fingerprint.h"

namespace ringway::control {
namespace {

bool have_same_shares(const route::Pool& a, const route::Pool& b) {
  return a.live == b.live && a.configured == b.configured && a.config->strict == b.config->strict;
}

}  // namespace

Account next_account(const Account* before, const Change& change) {
  Account account{*change.after};
  const route::Pool& pool = *account.view.routing;
  const std::vector<ring::Node>& nodes = account.view.layout->nodes;
  const bool same_shares = before != nullptr && have_same_shares(*before->view.routing, pool);
  account.shares = same_shares ? before->shares : key_shares(pool);
  account.fingerprint = route::fingerprint(*pool.config, nodes);
  account.live_fingerprint = route::live_fingerprint(account.fingerprint, pool, nodes);
  if (before == nullptr) {
    account.timeline.add(change, std::nullopt);
    return account;
  }

  const double moved = moved_share(*before->view.routing, pool);
  const unsigned changes = std::max(change.flips, moved > 0 || account.fingerprint != before->fingerprint ? 1U : 0U);
  account.moved = moved;
  account.last_moved = changes > 0 ? moved : before->last_moved;
  account.timeline = before->timeline;
  account.timeline.add(change, moved);
  account.totals = before->totals;
  Account::Total& total = account.totals[static_cast<size_t>(change.cause)];
  total.changes += changes;
  total.moved += moved;
  return account;
}

}  // namespace ringway::control
