// The configuration file. Any text gives either settings that hang together, or problems that are safe to print.
#include "config/encoding.h"
#include "config/load.h"
#include "support.h"

namespace ringway::fuzz {
namespace {

void check_problem(std::string_view problem, size_t text_size) {
  REQUIRE(config::is_utf8(problem) && base::printable(problem) == problem);
  REQUIRE(base::take_until(problem, ':') == "/r.yaml");
  const size_t line = base::parse_integer<size_t>(base::take_until(problem, ':')).value_or(0);
  const size_t column = base::parse_integer<size_t>(base::take_until(problem, ':')).value_or(0);
  REQUIRE(line >= 1 && line <= text_size + 2 && column >= 1 && problem.size() > 1);
}

void check_settings(const config::Config& settings) {
  const auto is_pool = [&](const std::string& name) {
    return std::ranges::count(settings.pools, name, &config::Pool::name) == 1;
  };
  for (const config::Listener& listener : settings.listeners) {
    REQUIRE(listener.pool.empty() || is_pool(listener.pool));
    for (const config::Route& route : listener.routes) REQUIRE(is_pool(route.pool));
    for (const config::HeaderEdits* edits : {&listener.request_headers, &listener.response_headers}) {
      for (const auto& [name, value] : edits->set) REQUIRE(is_field_value(name) && is_field_value(value));
    }
  }
  for (const config::Pool& pool : settings.pools) {
    REQUIRE(!pool.key.empty() && is_field_value(pool.pin.cookie) && is_field_value(pool.health.path));
    for (const config::Backend& backend : pool.backends) {
      REQUIRE(backend.weight >= 0.01 && backend.weight <= 1000);
      REQUIRE(std::ranges::count(pool.backends, backend.name, &config::Backend::name) == 1);
    }
  }
}

config::Loaded load(std::string_view text) {
  return config::load_text(std::string(text), "/r.yaml", config::NamedFiles::skip);
}

}  // namespace

void test(std::string_view input) {
  const config::Loaded loaded = load(input);
  REQUIRE(loaded.config.has_value() == loaded.problems.empty());
  for (const std::string& problem : loaded.problems) check_problem(problem, input.size());
  if (!loaded.config) return;
  check_settings(*loaded.config);
  // A reload of the same file must find nothing changed.
  REQUIRE(load(input).config == loaded.config);
}

}  // namespace ringway::fuzz
