#include "ring/ramp.h"

#include "ring/format.h"
#include "ring/movement.h"

namespace ringway::ring {
namespace {

class Ramped final : public Placement {
 public:
  Ramped(std::shared_ptr<const Placement> settled, std::vector<Ramp> ramps, base::Time now)
      : Placement(settled->algorithm()), settled_(std::move(settled)), ramps_(std::move(ramps)), now_(now) {}

  Index owner(uint64_t hash) const override {
    return holder(hash, settled_->owner(hash), [](Index) { return true; });
  }

  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override {
    return holder(hash, settled_->find(hash, accept), accept);
  }

  std::vector<double> shares() const override { return sample_shares(*this, ramps_.size()); }

  std::shared_ptr<const Placement> restricted_to(const std::vector<bool>& usable) const override {
    return with_ramps(settled_->restricted_to(usable), ramps_, now_);
  }

 private:
  bool admits(Index backend, uint64_t hash, base::Time time) const {
    const Ramp& ramp = ramps_[backend];
    if (time >= ramp.end) return true;
    // The same draw for every backend, so those that join together admit a key together.
    const double draw = position_of(hash, kMaxProbes) / 0x1p32;
    return draw * static_cast<double>((ramp.end - ramp.start).count()) <
           static_cast<double>((time - ramp.start).count());
  }

  // Steps back through the joins until it finds who had the key. If nobody did, it is as well off with `first`.
  Index holder(uint64_t hash, Index first, base::FunctionRef<bool(Index)> accept) const {
    base::Time time = now_;
    for (Index backend = first; backend != kNobody;) {
      if (admits(backend, hash, time)) return backend;
      time = ramps_[backend].start;
      backend = settled_->find(hash, [&](Index other) { return ramps_[other].start < time && accept(other); });
    }
    return first;
  }

  std::shared_ptr<const Placement> settled_;
  std::vector<Ramp> ramps_;
  base::Time now_;
};

}  // namespace

std::shared_ptr<const Placement> with_ramps(std::shared_ptr<const Placement> settled, std::vector<Ramp> ramps,
                                            base::Time now) {
  return std::make_shared<Ramped>(std::move(settled), std::move(ramps), now);
}

}  // namespace ringway::ring
