// Asking for the state, saying what it moved, and following a drain to its end.
#include "cli/state.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "cli/ask.h"
#include "cli/output.h"
#include "config/labels.h"
#include "control/api_paths.h"
#include "control/change.h"

namespace ringway::cli {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kPoll{0.2};
constexpr Seconds kProgressEvery{5};

struct Target {
  std::string pool;
  std::string backend;
};

// A backend's name may have slashes, but a pool's may not.
Target split(const std::string& text) {
  const size_t slash = text.find('/');
  return {text.substr(0, slash), text.substr(slash + 1)};
}

Json ask_backends(const StateOptions& options, const Target& target) {
  return std::move(ask_status(options.config, target.pool).at("pools").at(0).at("backends"));
}

void warn_if_none_is_left(const StateOptions& options, const Target& target) {
  const Json backends = ask_backends(options, target);
  const auto is_active = [](const Json& backend) { return backend.at("state") == "active"; };
  if (std::ranges::any_of(backends,
                          [&](const Json& backend) { return is_active(backend) && backend.at("up") == true; }))
    return;
  print_problems({fmt::format("warning: pool {} has no active backend left{}, so its unpinned traffic fails",
                              target.pool, std::ranges::any_of(backends, is_active) ? " that is up" : "")});
}

// Throws std::runtime_error if it is no longer being drained.
Json ask_draining(const StateOptions& options, const Target& target) {
  for (Json& backend : ask_backends(options, target)) {
    if (backend.at("name") != target.backend) continue;
    if (!backend.at("drain").is_null()) return std::move(backend);
    throw std::runtime_error(fmt::format("the drain of {} was undone: it is active again", options.target));
  }
  throw std::runtime_error(fmt::format("{} left the pool before its drain was complete", options.target));
}

// Throws std::runtime_error unless the drain completes.
void await_drain(const StateOptions& options, const Target& target) {
  const base::Time start = base::Clock::now();
  base::Time told = start;
  std::optional<uint64_t> told_work;
  while (true) {
    const base::Time asked = base::Clock::now();
    const Json backend = ask_draining(options, target);
    if (backend.at("drain").at("complete").get<bool>()) return;

    const base::Time now = base::Clock::now();
    const uint64_t work = backend.at("active").get<uint64_t>() + backend.at("queued").get<uint64_t>();
    const double quiet = std::ceil(backend.at("drain").at("quiet_left").get<double>());
    const std::string progress = fmt::format(
        "{} in flight{}", work, quiet > 0 ? fmt::format(", {:.0f}s without a pinned request to go", quiet) : "");
    const Seconds left = options.timeout > 0 ? Seconds(options.timeout) - Seconds(now - start) : Seconds::max();
    if (left <= Seconds::zero()) {
      throw std::runtime_error(fmt::format("timed out; {} is still draining: {}", options.target, progress));
    }
    if (!options.json && (!told_work || now - told >= (work == told_work ? kProgressEvery : Seconds(1)))) {
      print_line("waiting: " + progress);
      std::fflush(stdout);
      told = now;
      told_work = work;
    }
    // A large pool's status must not keep the proxy busy.
    std::this_thread::sleep_for(std::min(left, std::max<Seconds>(kPoll, 4 * (now - asked))));
  }
}

std::string describe(const StateOptions& options, config::State state, double moved) {
  constexpr auto kWords = std::to_array<std::string_view>({"active", "draining", "disabled"});
  return fmt::format("{} is {}; moved {} of {}keys", options.target, kWords[static_cast<size_t>(state)],
                     control::percentage(moved), state == config::State::drain ? "unpinned " : "");
}

}  // namespace

int set_state(const StateOptions& options, config::State state) {
  return reporting_errors(options.json, [&] {
    const Target target = split(options.target);
    Json answer = ask(options.config, "PUT", control::fill_path(control::kStatePath, {target.pool, target.backend}),
                      {{"state", config::label_of(state)}});
    if (!options.json) print_line(describe(options, state, answer.at("moved")));
    std::fflush(stdout);
    if (state != config::State::active) warn_if_none_is_left(options, target);
    if (options.wait) {
      await_drain(options, target);
      answer["complete"] = true;
      if (!options.json) print_line(options.target + " is drained: the drain is complete");
    }
    if (options.json) fmt::print("{}", control::line_of(answer));
    return 0;
  });
}

}  // namespace ringway::cli
