// Laying out the status as tables.
#include "cli/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/ask.h"
#include "cli/output.h"
#include "cli/table.h"
#include "control/api_paths.h"
#include "control/change.h"

namespace ringway::cli {
namespace {

using Lines = std::vector<std::string>;

// Of a pool that was not asked for by name.
constexpr size_t kMostRows = 40;
constexpr size_t kMostChanges = 8;

std::string text(const Json& json) {
  return json.is_string() ? json.get<std::string>() : json.is_null() ? "-" : json.dump();
}

std::string share(const Json& json) { return json.is_null() ? "-" : control::percentage(json.get<double>()); }

std::string span(double seconds) {
  const auto whole = static_cast<int64_t>(std::max(seconds, 0.0));
  if (whole < 120) return fmt::format("{}s", whole);
  if (whole < 7200) return fmt::format("{}m", whole / 60);
  return whole < 172'800 ? fmt::format("{}h", whole / 3600) : fmt::format("{}d", whole / 86'400);
}

bool is_up(const Json& backend) { return backend.at("up").get<bool>(); }
bool is_active(const Json& backend) { return backend.at("state") == "active"; }
bool by_command(const Json& backend) { return backend.at("state_by") == "command"; }

std::string drain_note(const Json& backend) {
  const Json& drain = backend.at("drain");
  if (drain.at("complete").get<bool>()) return "drained";
  const double quiet = drain.at("quiet_left");
  return quiet > 0 ? fmt::format("draining, {} of quiet to go", span(std::ceil(quiet))) : "draining";
}

Lines notes_on(const Json& backend) {
  Lines notes;
  if (!is_up(backend)) notes.push_back(text(backend.at("cause")));
  if (backend.at("standby").get<bool>()) notes.emplace_back("standby");
  if (!backend.at("ramp").is_null())
    notes.push_back(fmt::format("ramp {:.0f}%", backend.at("ramp").get<double>() * 100));
  if (!backend.at("drain").is_null()) notes.push_back(drain_note(backend));
  if (backend.at("misplaced") != 0) notes.push_back(text(backend.at("misplaced")) + " misplaced");
  return notes;
}

// Those that need a look come first, and then the busiest.
std::vector<const Json*> choose_rows(const Json& backends, size_t most) {
  std::vector<const Json*> rows;
  for (const Json& backend : backends) rows.push_back(&backend);
  if (rows.size() <= most) return rows;
  std::vector<std::pair<std::tuple<bool, bool, bool, uint64_t, uint64_t>, const Json*>> ranked;
  ranked.reserve(rows.size());
  for (const Json* row : rows) {
    ranked.push_back({{by_command(*row), !is_up(*row), !notes_on(*row).empty(), row->at("active").get<uint64_t>(),
                       row->at("served").get<uint64_t>()},
                      row});
  }
  // Equals stay in the pool's order.
  std::ranges::sort(
      ranked, [](const auto& a, const auto& b) { return std::tie(b.first, a.second) < std::tie(a.first, b.second); });
  rows.resize(most);
  for (size_t i = 0; i < most; ++i) rows[i] = ranked[i].second;
  return rows;
}

void print_backends(const Json& pool, bool all) {
  const Json& backends = pool.at("backends");
  const std::vector<const Json*> rows = choose_rows(backends, all ? backends.size() : kMostRows);
  const int decimals = backends.size() > 100 ? 3 : 1;
  Table table(
      {"BACKEND", "ADDRESS", "HEALTH", "STATE", "WEIGHT", "SHARE", "ACTIVE", "QUEUED", "SERVED", "ERRORS", "NOTES"});
  for (const Json* row : rows) {
    const Json& backend = *row;
    table.add({text(backend.at("name")), text(backend.at("address")), is_up(backend) ? "up" : "down",
               text(backend.at("state")) + (by_command(backend) ? " (by command)" : ""),
               fmt::format("{:g}", backend.at("weight").get<double>()),
               fmt::format("{:.{}f}%", backend.at("share").get<double>() * 100, decimals), text(backend.at("active")),
               text(backend.at("queued")), text(backend.at("served")), text(backend.at("errors")),
               fmt::format("{}", fmt::join(notes_on(backend), "; "))});
    table.colour_last_row(2, is_up(backend) ? Colour::green : Colour::red);
    if (!is_active(backend)) table.colour_last_row(3, Colour::yellow);
  }
  table.print();
  if (rows.size() == backends.size()) return;
  print_line(
      fmt::format("and {} more; --pool {} lists them all", backends.size() - rows.size(), text(pool.at("name"))));
}

void print_changes(const Json& changes, double now) {
  Table table({"CHANGED", "CAUSE", "MOVED", "WHAT"});
  for (size_t i = 0; i < std::min(changes.size(), kMostChanges); ++i) {
    const Json& change = changes[i];
    table.add({span(now - change.at("time").get<double>()) + " ago", text(change.at("cause")),
               share(change.at("moved")), fmt::format("{}", fmt::join(change.at("changes").get<Lines>(), ", "))});
  }
  print_line("");
  table.print();
}

void print_hot_keys(const Json& keys) {
  print_line("");
  if (keys.empty()) return print_line("no hot keys");
  Table table({"HOT KEY", "SOURCE", "SHARE", "BACKEND"});
  for (const Json& key : keys) {
    table.add({key.contains("digest") ? "digest " + text(key.at("digest")) : text(key.at("key")),
               text(key.at("source")), share(key.at("share")), text(key.at("backend"))});
  }
  table.print();
}

void print_pool(const Json& pool, double now, bool all) {
  const Json& backends = pool.at("backends");
  print_line("");
  print_line(fmt::format("pool {}: {} of {} backends up, {} active; key {}; {}{}", text(pool.at("name")),
                         std::ranges::count_if(backends, is_up), backends.size(),
                         std::ranges::count_if(backends, is_active), fmt::join(pool.at("key").get<Lines>(), ", "),
                         text(pool.at("algorithm")), pool.at("strict").get<bool>() ? ", strict" : ""));
  print_line(fmt::format("fingerprint {}, live {}", text(pool.at("fingerprint")), text(pool.at("live_fingerprint"))));
  print_line("");
  print_backends(pool, all);
  print_changes(pool.at("changes"), now);
  if (pool.contains("hot_keys")) print_hot_keys(pool.at("hot_keys"));
}

void print(const Json& status, bool all) {
  const double now = status.at("now");
  const Json& reload = status.at("last_reload");
  print_line(fmt::format("ringway {}: {}, up {}, workers {}", text(status.at("version")), text(status.at("phase")),
                         span(now - status.at("started").get<double>()), text(status.at("workers"))));
  if (const double loaded = reload.at("success_time"); loaded > 0) {
    print_line(fmt::format("configuration loaded {} ago{}", span(now - loaded),
                           reload.at("ok").get<bool>() ? "" : "; the last reload failed"));
  }
  for (const Json& old : status.value("old_processes", Json::array())) {
    print_line(fmt::format("old process {} ({}): finishing {} connection{}", text(old.at("pid")),
                           text(old.at("version")), text(old.at("active")), old.at("active") == 1 ? "" : "s"));
  }
  for (const Json& listener : status.at("listeners")) {
    print_line(fmt::format("listener {}: {} on {}, {} open", text(listener.at("name")), text(listener.at("protocol")),
                           text(listener.at("listen")), text(listener.at("active"))));
  }
  for (const Json& pool : status.at("pools")) print_pool(pool, now, all);
}

}  // namespace

int status(const StatusOptions& options) {
  return reporting_errors(options.json, [&] {
    Json json = ask_status(options.config, options.pool);
    if (options.hot_keys) {
      for (Json& pool : json.at("pools")) {
        const std::string path = control::fill_path(control::kHotKeysPath, {text(pool.at("name"))});
        pool["hot_keys"] = ask(options.config, "GET", path).at("keys");
      }
    }
    options.json ? fmt::print("{}", control::line_of(json)) : print(json, !options.pool.empty());
    return 0;
  });
}

}  // namespace ringway::cli
