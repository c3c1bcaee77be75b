// Putting a change into words.
#include "control/change.h"

#include <fmt/format.h>

namespace ringway::control {
namespace {

constexpr size_t kMaxNotes = 12;

}  // namespace

void Notes::add(std::string note) {
  if (kept_.size() < kMaxNotes) return kept_.push_back(std::move(note));
  ++others_;
}

void Notes::add(const Notes& later) {
  for (const std::string& note : later.kept_) add(note);
  others_ += later.others_;
}

std::vector<std::string> Notes::list() const {
  std::vector<std::string> all = kept_;
  if (others_ > 0) all.push_back(fmt::format("and {} more", others_));
  return all;
}

std::string PoolReport::to_string() const {
  std::string line = fmt::format("pool {}: {}", pool, fmt::join(changes, ", "));
  if (!moved) return line;
  // One backend in thousands must not read as no movement.
  const int decimals = *moved > 0 && *moved < 0.001 ? 3 : 1;
  return fmt::format("{}; moved {:.{}f}% of keys", line, *moved * 100, decimals);
}

}  // namespace ringway::control
