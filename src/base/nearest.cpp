// Nearness of names, as the number of typing slips between them.
#include "base/nearest.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace ringway::base {
namespace {

// A slip is a character added, dropped, replaced, or swapped with its neighbour.
size_t count_slips(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) { return to_lower(a[i - 1]) == to_lower(b[j - 1]); };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest(std::string_view typed, std::span<const std::string_view> names) {
  constexpr size_t kShortestStem = 4;
  const size_t allowed = std::max<size_t>(1, typed.size() / 3);
  // "addr" for "address" and "health_check" for "health" count too, behind any name that is a few slips away.
  const size_t stem_rank = allowed + 1;

  std::optional<std::string_view> best;
  size_t best_rank = stem_rank + 1;
  for (const std::string_view name : names) {
    const auto [shorter, longer] = typed.size() < name.size() ? std::pair(typed, name) : std::pair(name, typed);
    size_t rank = shorter.size() >= kShortestStem && starts_with_ignore_case(longer, shorter) ? stem_rank : best_rank;
    if (longer.size() - shorter.size() <= allowed) {
      const size_t slips = count_slips(typed, name);
      if (slips <= allowed && slips < longer.size()) rank = slips;
    }
    if (rank < best_rank) {
      best = name;
      best_rank = rank;
    }
  }
  return best;
}

std::string no_such(std::string_view kind, std::string_view typed, std::span<const std::string_view> names) {
  constexpr size_t kSuggested = 3;
  constexpr size_t kListed = 10;
  typed = typed.substr(0, 255);  // the cost of a comparison grows with its square
  std::vector<std::string_view> left(names.begin(), names.end());
  std::vector<std::string_view> near;
  while (near.size() < kSuggested) {
    const std::optional<std::string_view> match = nearest(typed, left);
    if (!match) break;
    near.push_back(*match);
    std::erase(left, *match);
  }
  std::string text = fmt::format("there is no {} \"{}\"", kind, typed);
  if (!near.empty()) return fmt::format("{}; did you mean {}?", text, fmt::join(near, " or "));
  if (names.empty()) return text;
  return fmt::format("{}; the {}s are {}{}", text, kind, fmt::join(names.first(std::min(names.size(), kListed)), ", "),
                     names.size() > kListed ? fmt::format(" and {} more", names.size() - kListed) : "");
}

}  // namespace ringway::base
