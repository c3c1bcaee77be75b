// The command line. Only this file knows CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include "cli/check.h"
#include "cli/demo.h"
#include "cli/explain.h"
#include "cli/output.h"
#include "cli/plan.h"
#include "cli/reload.h"
#include "cli/run.h"
#include "cli/state.h"
#include "cli/status.h"
#include "config/scalars.h"
#include "control/process.h"

namespace ringway::cli {
namespace {

constexpr int kUsageError = 2;

void add_config(CLI::App& command, std::string& file) {
  file = "/etc/ringway/ringway.yaml";
  command.add_option("-c,--config", file, "The configuration file (default " + file + ")")->type_name("FILE");
}

void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Report as JSON on standard output"); }

CLI::App& add_explain(CLI::App& app, ExplainOptions& options) {
  CLI::App& command = *app.add_subcommand("explain", "Show where keys go, and why");
  command.add_option("key", options.keys, "The keys; - reads one a line from standard input")->required();
  add_config(command, options.config);
  command.add_option("-p,--pool", options.pool, "The pool, if there are several")->type_name("NAME");
  CLI::Option* live = command.add_flag("--live", options.live, "Ask the running proxy, which knows health and DNS");
  command.add_option("--down", options.down, "Suppose that this backend is down; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->excludes(live);
  command.add_option("--successors", options.successors, "How many to list at most (default 8)")
      ->check(CLI::Range(size_t{0}, control::kMaxSuccessors));
  command.add_flag("--text", options.text, "Take keys as they are, not as addresses or host names");
  add_json(command, options.json);
  command.footer(
      "A pin or a spill can send a request elsewhere.\n\n"
      "Examples:\n"
      "  ringway explain --config ringway.yaml user-17 203.0.113.9\n"
      "  ringway explain --pool app --down b --json - < keys.txt\n"
      "  ringway explain --live user-17");
  return command;
}

CLI::App& add_plan(CLI::App& app, PlanOptions& options) {
  CLI::App& command = *app.add_subcommand("plan", "Show what a change of the configuration would move");
  command.add_option("old", options.before, "The file as it is")->type_name("FILE")->required();
  command.add_option("new", options.after, "The file as it would be")->type_name("FILE")->required();
  command.add_option("-p,--pool", options.pool, "Only this pool")->type_name("NAME");
  command.add_option("--keys", options.keys, "Measure on these keys, one a line; - is standard input")
      ->type_name("FILE");
  command.add_option("--max-moved", options.max_moved, "Exit with 1 if a pool moves more, as in 0.1 or 10%")
      ->type_name("SHARE")
      ->check(check_share);
  add_json(command, options.json);
  command.footer(
      "Uses no network.\n\n"
      "Examples:\n"
      "  ringway plan /etc/ringway/ringway.yaml edited.yaml\n"
      "  ringway plan old.yaml new.yaml --keys users.txt --max-moved 10%");
  return command;
}

CLI::App& add_reload(CLI::App& app, const std::string& name, const std::string& purpose, ReloadOptions& options) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  add_config(command, options.config);
  command.add_flag("--force", options.force, "Go ahead even if a pool moves more than its max_moved");
  add_json(command, options.json);
  return command;
}

CLI::App& add_status(CLI::App& app, StatusOptions& options) {
  CLI::App& command = *app.add_subcommand("status", "Show the running proxy's backends and recent changes");
  add_config(command, options.config);
  command.add_option("-p,--pool", options.pool, "Only this pool, with every backend")->type_name("NAME");
  command.add_flag("--hot-keys", options.hot_keys, "Add the heaviest keys");
  add_json(command, options.json);
  command.footer(
      "Examples:\n"
      "  ringway status\n"
      "  ringway status --pool app --hot-keys");
  return command;
}

CLI::App& add_state(CLI::App& app, const std::string& name, const std::string& purpose, StateOptions& options) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.add_option("backend", options.target, "The backend, after its pool and a slash")
      ->type_name("POOL/BACKEND")
      ->required()
      ->check([](const std::string& text) {
        const size_t slash = text.find('/', 1);
        return slash < text.size() - 1 && !text.empty() ? "" : "expected POOL/BACKEND, as in app/b";
      });
  add_config(command, options.config);
  add_json(command, options.json);
  command.footer(
      "The state overrides the file's. It outlasts reloads and a crash, but not a clean stop.\n\n"
      "Examples:\n"
      "  ringway " +
      name +
      " app/b\n"
      "  ringway " +
      name + " --config ringway.yaml app/10.0.0.2:8080");
  return command;
}

CLI::App& add_drain(CLI::App& app, StateOptions& options) {
  CLI::App& command = add_state(app, "drain", "Send a backend nothing new but its pinned sessions", options);
  CLI::Option* wait = command.add_flag("--wait", options.wait, "Show progress until the drain is complete");
  const auto in_seconds = [](const std::string& text) {
    const double seconds = config::parse_number(text).value_or(config::parse_milliseconds(text).value_or(0) / 1000);
    if (seconds < 0.001 || seconds > 1e9) throw CLI::ValidationError("expected a duration such as 90s or 10m");
    return std::to_string(seconds);
  };
  command.add_option("--timeout", options.timeout, "Exit with 1 after this long, as in 90s or 10m; the drain goes on")
      ->type_name("DURATION")
      ->transform(in_seconds)
      ->needs(wait);
  command.footer(command.get_footer() + "\n  ringway drain app/b --wait --timeout 10m");
  return command;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Ringway: a load balancer that sends each key to the same backend.", "ringway");
  app.set_version_flag("--version", "ringway " + std::string(control::version()), "Print the version and exit");
  app.require_subcommand(0, 1);

  RunOptions run_options;
  CLI::App& run_command = *app.add_subcommand("run", "Serve in the foreground");
  add_config(run_command, run_options.config);
  run_command.footer(
      "SIGHUP reloads the file. SIGTERM or SIGINT lets the work in flight finish, and a second one stops at once.\n"
      "SIGUSR2 upgrades. The log goes to standard error.\n\n"
      "Examples:\n"
      "  ringway run --config ringway.yaml");

  CheckOptions check_options;
  CLI::App& check_command = *app.add_subcommand("check", "Find every problem in a configuration file");
  add_config(check_command, check_options.config);
  add_json(check_command, check_options.json);
  check_command.footer(
      "Exits with 0, or with 1 and each problem as FILE:LINE:COLUMN: cause. Uses no network.\n\n"
      "Examples:\n"
      "  ringway check --config ringway.yaml");

  ReloadOptions reload_options;
  CLI::App& reload_command = add_reload(app, "reload", "Apply the edited file to the running proxy", reload_options);
  reload_command.footer(
      "Give the same file as to `run`. Waits, then prints what changed and the share of keys that moved.\n"
      "If anything is wrong, nothing changes and the exit status is 1.\n\n"
      "Examples:\n"
      "  ringway reload --config ringway.yaml\n"
      "  ringway reload --force");

  CLI::App& upgrade_command =
      add_reload(app, "upgrade", "Replace the running proxy with the installed binary", reload_options);
  upgrade_command.footer(
      "Starts the binary again from the same path and hands it the sockets, so no connection is dropped. It reads the\n"
      "file anew, `workers` included. If it cannot start, the old process carries on and the exit status is 1.\n\n"
      "Examples:\n"
      "  ringway upgrade");

  StatusOptions status_options;
  const CLI::App& status_command = add_status(app, status_options);
  StateOptions state_options;
  const CLI::App& drain_command = add_drain(app, state_options);
  const CLI::App& disable_command = add_state(app, "disable", "Send a backend nothing new at all", state_options);
  const CLI::App& enable_command = add_state(app, "enable", "Put a backend back in service", state_options);

  ExplainOptions explain_options;
  const CLI::App& explain_command = add_explain(app, explain_options);
  PlanOptions plan_options;
  const CLI::App& plan_command = add_plan(app, plan_options);

  DemoOptions demo_options;
  CLI::App& demo_command = *app.add_subcommand("demo", "Tour the proxy on loopback, in front of built-in backends");
  demo_command.add_flag("--once", demo_options.once, "Exit after the tour");

  app.footer(
      "Examples:\n"
      "  ringway demo\n"
      "  ringway check --config ringway.yaml\n"
      "  ringway run --config ringway.yaml\n"
      "  ringway status --config ringway.yaml\n"
      "  ringway drain --help");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (run_command) return run(run_options);
  if (check_command) return check(check_options);
  if (reload_command) return reload(reload_options);
  if (upgrade_command) return upgrade(reload_options);
  if (explain_command) return explain(explain_options);
  if (plan_command) return plan(plan_options);
  if (status_command) return status(status_options);
  if (drain_command) return set_state(state_options, config::State::drain);
  if (disable_command) return set_state(state_options, config::State::disabled);
  if (enable_command) return set_state(state_options, config::State::active);
  if (demo_command) return demo(demo_options);
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace ringway::cli

int main(int argc, char** argv) try { return ringway::cli::dispatch(argc, argv); } catch (const std::exception& error) {
  ringway::cli::print_problems({std::string("ringway: ") + error.what()});
  return 1;
}
