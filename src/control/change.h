// A change to a pool: why it came, what the pool is after it, and how it is told.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "route/snapshot.h"

namespace ringway::control {

enum class ChangeCause { reload, health, dns, admin, ramp };
constexpr auto kChangeCauseLabels = std::to_array<std::string_view>({"reload", "health", "dns", "admin", "ramp"});

// "25.0%"
std::string percentage(double share);

// A placement with what it was built from. Slow to make, so it is shared for as long as it fits.
struct Layout {
  ring::Scheme scheme;
  std::vector<ring::Node> nodes;
  std::shared_ptr<const ring::Placement> placement;
};

// A pool at one moment. Any thread may read it.
struct PoolView {
  std::shared_ptr<const route::Pool> routing;
  std::shared_ptr<const Layout> layout;
};

// Remarks for one line of the log. Past a handful they are only counted.
class Notes {
 public:
  void add(std::string note);
  void add(const Notes& later);
  bool empty() const { return kept_.empty(); }
  std::vector<std::string> list() const;

 private:
  std::vector<std::string> kept_;
  size_t others_ = 0;
};

struct Change {
  std::string pool;
  ChangeCause cause = ChangeCause::reload;
  std::optional<PoolView> after;  // none when the pool is removed
  Notes notes;                    // with none, it is not logged
  unsigned flips = 0;             // how many times the set of backends that are up changed, or a ramp took a step
  bool alarming = false;
  double time = 0;  // Unix time, which the ledger fills in
};

struct PoolReport {
  std::string pool;
  std::vector<std::string> changes;
  std::optional<double> moved;  // none for a pool that is new or removed

  // "pool app: added d; moved 25.0% of keys"
  std::string to_string() const;
};

}  // namespace ringway::control
