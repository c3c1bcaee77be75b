// Writing and reading outcomes as JSON.
#include "control/outcome.h"

#include "control/json.h"

namespace ringway::control {
namespace {

Json verdict(const std::vector<std::string>& problems) { return {{"ok", problems.empty()}, {"problems", problems}}; }

}  // namespace

std::string to_json(const Outcome& outcome) {
  Json json = verdict(outcome.problems);
  json["changes"] = outcome.changes;
  json["pools"] = Json::object();
  for (const PoolReport& report : outcome.pools) {
    json["pools"][report.pool] = {{"changes", report.changes}, {"moved", or_null(report.moved)}};
  }
  return line_of(json);
}

std::string problems_to_json(const std::vector<std::string>& problems) { return line_of(verdict(problems)); }

std::string error_to_json(std::string_view text) { return line_of({{"error", text}}); }

std::optional<Outcome> outcome_from_json(const std::string& text) try {
  const Json json = Json::parse(text);
  Outcome outcome;
  json.at("problems").get_to(outcome.problems);
  json.at("changes").get_to(outcome.changes);
  for (const auto& [name, pool] : json.at("pools").items()) {
    PoolReport& report = outcome.pools.emplace_back(PoolReport{name});
    pool.at("changes").get_to(report.changes);
    if (!pool.at("moved").is_null()) report.moved = pool.at("moved").get<double>();
  }
  return outcome;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace ringway::control
