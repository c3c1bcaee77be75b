// Putting a change into words.
#include "control/change.h"

#include <fmt/format.h>

namespace ringway::control {
namespace {

constexpr size_t kMaxNotes = 12;

}  // namespace

std::string percentage(double share) {
  // One backend in thousands must not read as nothing.
  return fmt::format("{:.{}f}%", share * 100, share > 0 && share < 0.01 ? 3 : 1);
}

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
  return moved ? fmt::format("{}; moved {} of keys", line, percentage(*moved)) : line;
}

}  // namespace ringway::control
