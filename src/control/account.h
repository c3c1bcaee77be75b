// Who holds a pool's keys, and how much has moved so far. Slow to work out, and pure, so it is done in the background.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "control/change.h"
#include "control/timeline.h"

namespace ringway::control {

struct Account {
  struct Total {
    uint64_t changes = 0;
    double moved = 0;
  };

  PoolView view;
  std::vector<double> shares;
  std::string fingerprint;
  std::string live_fingerprint;
  std::array<Total, kChangeCauseLabels.size()> totals{};
  Timeline timeline;
  double last_moved = 0;        // by the latest change to the ring
  std::optional<double> moved;  // by the change that led to this account, whatever it was; none for a new pool
};

// The account after a change that does not remove the pool. `before` is null for a new pool.
Account next_account(const Account* before, const Change& change);

}  // namespace ringway::control
