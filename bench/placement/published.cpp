// The figures commonly published for the textbook ring, beside ours.
#include <fmt/core.h>

#include "tables.h"
#include "trial.h"

namespace ringway::bench {
namespace {

constexpr size_t kSets = 100;
constexpr int64_t kMillion = 1'000'000;

std::string percent(const Figure& figure) {
  return fmt::format("{:.2f}% ({:.1f} to {:.1f})", 100 * figure.mean(), 100 * figure.least(), 100 * figure.most());
}

std::string ratio(const Figure& figure) {
  return fmt::format("{:.2f} ({:.2f} to {:.2f})", figure.mean(), figure.least(), figure.most());
}

void print_remaps() {
  fmt::print("| Backends | Modulo, published | Modulo, ours | Ring, published | Ring, ours | Ideal |\n");
  fmt::print("|---|--:|--:|--:|--:|--:|\n");
  for (const Remap& remap : kPublishedRemaps) {
    fmt::print("| {} to {} | {:.2f}% | {} | {:.2f}% | {} | {:.2f}% |\n", remap.from, remap.to, 100 * remap.modulo,
               percent(remapped(kModulo, remap, kSets)), 100 * remap.ring, percent(remapped(kTextbook, remap, kSets)),
               100 * remap.ideal());
  }
}

void print_claims() {
  fmt::print("\n| Claim | Published | 150 vnodes, 1 probe | The default ring |\n|---|--:|--:|--:|\n");
  fmt::print("| Standard deviation of load, 100 backends | about 8% | {} | {} |\n",
             percent(deviation(kTextbook, 100, kSets)), percent(deviation({}, 100, kSets)));
  fmt::print("| Keys at weight 2 over keys at weight 1 | 2 | {} | {} |\n", ratio(double_weight(kTextbook, kSets)),
             ratio(double_weight({}, kSets)));
  fmt::print("| Lists of three with three distinct backends | all | {} of {} | {} of {} |\n",
             distinct_triples(kTextbook), kKeys, distinct_triples({}), kKeys);
}

void print_example_row(std::string_view name, std::string_view published, const std::vector<ring::Node>& nodes) {
  const auto placement = build({.algorithm = ring::Algorithm::tokens}, nodes);
  std::string ours;
  for (const int64_t millions : {200, 900, 2000, 3500}) ours += nodes[placement->owner(millions * kMillion)].name + ' ';
  fmt::print("| {} | {} | {}|\n", name, published, ours);
}

void print_example() {
  const auto at = [](const char* name, int64_t millions) { return ring::Node{name, 1, 0, {millions * kMillion}}; };
  fmt::print("\n| Owners of 200M, 900M, 2B and 3.5B | Published | Ours, with `tokens` |\n|---|---|---|\n");
  print_example_row("A at 500M, B at 1.5B, C at 3B", "A B C A", {at("A", 500), at("B", 1500), at("C", 3000)});
  print_example_row("With D at 2.5B", "A B D A", {at("A", 500), at("B", 1500), at("C", 3000), at("D", 2500)});
  print_example_row("Without B", "A C C A", {at("A", 500), at("C", 3000)});
}

}  // namespace

void print_published() {
  fmt::print("\n## Published figures\n\nOurs are the mean (least to most) over {} sets of names.\n\n", kSets);
  print_remaps();
  print_claims();
  print_example();
}

}  // namespace ringway::bench
