// The backends that DNS answers stand for, and which answers a pool can take. Pure, so any thread may use it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "control/records.h"

namespace ringway::control {

// What a pool has made of the answers for one of its `discovery` entries.
struct Finding {
  SharedRecords accepted;  // the last good answer; null if there has been none
  SharedRecords refused;   // a later one that the pool could not take
  std::string reason;      // why not

  bool is_news(const SharedRecords& answer) const { return answer && answer != accepted && answer != refused; }
};

// Each of these lists is in the order of a pool's `discovery`.
using Findings = std::vector<Finding>;
using Answers = std::vector<SharedRecords>;

// The accepted answers of the entries that a pool's next version keeps. Throws std::runtime_error if they are too much
// for it.
Findings carry_over(const config::Pool& before, const Findings& findings, const config::Pool& declared);

// Accepts those of the latest answers that are within the limits.
Findings weigh_answers(const config::Pool& declared, Findings findings, const Answers& latest);

// Appends the backends that were found, in name order, but for those whose name the pool has already.
config::Pool with_discovered(config::Pool declared, const Findings& findings);

}  // namespace ringway::control
