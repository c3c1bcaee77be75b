// Laying out a plan. The tables keep to what changes most; the JSON has everything.
#include "cli/plan_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/output.h"
#include "cli/table.h"
#include "control/change.h"
#include "control/json.h"

namespace ringway::cli {
namespace {

using control::Json;
using control::percentage;
using control::PoolPlan;

constexpr size_t kBackendRows = 20;
constexpr size_t kFlowRows = 10;
constexpr long kBarWidth = 30;

struct Row {
  std::string name;
  std::optional<double> before;
  std::optional<double> after;

  double change() const { return after.value_or(0) - before.value_or(0); }
  bool changes() const { return std::abs(change()) >= 5e-6; }  // by enough to show
  double larger() const { return std::max(before.value_or(0), after.value_or(0)); }
};

// In the order of the old file, and then the newcomers.
std::vector<Row> rows_of(const PoolPlan& plan) {
  std::vector<Row> rows;
  std::map<std::string_view, size_t> row_of;
  for (const auto& [name, share] : plan.before) {
    row_of[name] = rows.size();
    rows.push_back({name, share});
  }
  for (const auto& [name, share] : plan.after) {
    const auto [entry, is_new] = row_of.emplace(name, rows.size());
    if (is_new) rows.push_back({name});
    rows[entry->second].after = share;
  }
  return rows;
}

std::string bar(const Row& row, double longest) {
  const auto length = [&](double share) { return longest > 0 ? std::lround(share / longest * kBarWidth) : 0; };
  const long before = length(row.before.value_or(0));
  const long after = before + length(row.change());
  std::string text;
  for (long i = 0; i < kBarWidth; ++i) text += i < before ? (i < after ? "█" : "-") : (i < after ? "+" : " ");
  return text;
}

std::vector<std::string> cells_of(const Row& row, std::string drawing) {
  const auto cell = [](std::optional<double> share) { return share ? percentage(*share) : "-"; };
  const std::string change = !row.changes() ? "" : (row.change() > 0 ? "+" : "-") + percentage(std::abs(row.change()));
  return {row.name, cell(row.before), cell(row.after), change, std::move(drawing)};
}

void print_backends(std::vector<Row> rows) {
  Row rest;
  if (rows.size() > kBackendRows + 1) {
    std::ranges::sort(rows, {},
                      [](const Row& row) { return std::pair(-std::abs(row.change()), std::string_view(row.name)); });
    rest.name = fmt::format("({} others)", rows.size() - kBackendRows);
    for (const Row& row : std::span(rows).subspan(kBackendRows)) {
      if (row.before) rest.before = rest.before.value_or(0) + *row.before;
      if (row.after) rest.after = rest.after.value_or(0) + *row.after;
    }
    rows.resize(kBackendRows);
  }
  const double longest = std::ranges::max(rows, {}, &Row::larger).larger();
  Table table({"BACKEND", "BEFORE", "AFTER", "CHANGE", "SHARE (+ gained, - lost)"});
  for (const Row& row : rows) {
    table.add(cells_of(row, bar(row, longest)));
    table.colour_last_row(3, row.change() > 0 ? Colour::green : Colour::yellow);
  }
  if (!rest.name.empty()) table.add(cells_of(rest, " "));
  print_line("");
  table.print();
}

void print_flows(const std::vector<PoolPlan::Flow>& flows) {
  const auto cell = [](const std::string& name) { return name.empty() ? "(nowhere)" : name; };
  const size_t shown = flows.size() > kFlowRows + 1 ? kFlowRows : flows.size();
  Table table({"FROM", "TO", "KEYS"});
  double rest = 0;
  for (size_t i = 0; i < flows.size(); ++i) {
    if (i < shown) {
      table.add({cell(flows[i].from), cell(flows[i].to), percentage(flows[i].share)});
    } else {
      rest += flows[i].share;
    }
  }
  if (shown < flows.size()) table.add({fmt::format("({} others)", flows.size() - shown), "", percentage(rest)});
  print_line("");
  table.print();
}

std::string headline(const PoolPlan& plan) {
  if (!plan.moved || !plan.minimum) return "no figure for what moves; see the warnings";
  const char* keys = plan.counted ? "the given keys" : "keys";
  if (*plan.moved == 0) return fmt::format("moves no {}", plan.counted ? "given key" : "keys");
  return fmt::format("moves {} of {}; the least for these weights is {}", percentage(*plan.moved), keys,
                     percentage(*plan.minimum));
}

Json to_json(const PoolPlan::Shares& shares) {
  Json object = Json::object();
  for (const auto& [name, share] : shares) object[name] = share;
  return object;
}

}  // namespace

void print_plan(const control::Plan& plan) {
  for (const PoolPlan& pool : plan.pools) {
    if (&pool != plan.pools.data()) print_line("");
    print_line(fmt::format("pool {}: {}", pool.pool, headline(pool)));
    std::vector<Row> rows = rows_of(pool);
    if (std::ranges::any_of(rows, &Row::changes)) print_backends(std::move(rows));
    if (!pool.flows.empty()) print_flows(pool.flows);
  }
  if (!plan.warnings.empty()) print_line("");
  for (const std::string& warning : plan.warnings) print_line("warning: " + warning);
}

std::string plan_to_json(const control::Plan& plan) {
  const auto backend = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json json{{"pools", Json::object()}, {"warnings", plan.warnings}};
  for (const PoolPlan& pool : plan.pools) {
    Json& entry = json["pools"][pool.pool];
    entry["moved"] = control::or_null(pool.moved);
    entry["minimum"] = control::or_null(pool.minimum);
    entry["before"] = to_json(pool.before);
    entry["after"] = to_json(pool.after);
    Json& flows = entry["flows"] = Json::array();
    for (const PoolPlan::Flow& flow : pool.flows) {
      flows.push_back({{"from", backend(flow.from)}, {"to", backend(flow.to)}, {"share", flow.share}});
    }
  }
  return control::line_of(json);
}

}  // namespace ringway::cli
