// The command line. Only this file knows CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include "cli/check.h"
#include "cli/demo.h"
#include "cli/output.h"
#include "cli/reload.h"
#include "cli/run.h"
#include "control/process.h"

namespace ringway::cli {
namespace {

constexpr int kUsageError = 2;

void add_config(CLI::App& command, std::string& file) {
  file = "/etc/ringway/ringway.yaml";
  command.add_option("-c,--config", file, "The configuration file (default " + file + ")")->type_name("FILE");
}

void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Report as JSON on standard output"); }

int dispatch(int argc, char** argv) {
  CLI::App app("Ringway: a TCP and HTTP proxy that sends each key to the same backend.", "ringway");
  app.set_version_flag("--version", "ringway " + std::string(control::version()), "Print the version and exit");
  app.require_subcommand(0, 1);

  RunOptions run_options;
  CLI::App& run_command = *app.add_subcommand("run", "Serve in the foreground");
  add_config(run_command, run_options.config);
  run_command.footer(
      "SIGHUP reloads the file. SIGTERM or SIGINT lets the work in flight finish, and a second one stops at once.\n"
      "The log goes to standard error.");

  CheckOptions check_options;
  CLI::App& check_command = *app.add_subcommand("check", "Find every problem in a configuration file");
  add_config(check_command, check_options.config);
  add_json(check_command, check_options.json);
  check_command.footer("Exits with 0, or with 1 and each problem as FILE:LINE:COLUMN: cause. Uses no network.");

  ReloadOptions reload_options;
  CLI::App& reload_command = *app.add_subcommand("reload", "Apply the edited file to the running proxy");
  add_config(reload_command, reload_options.config);
  add_json(reload_command, reload_options.json);
  reload_command.footer(
      "Give the same file as to `run`. Waits, then prints what changed and the share of keys that moved.\n"
      "If anything is wrong, nothing changes and the exit status is 1.");

  DemoOptions demo_options;
  CLI::App& demo_command = *app.add_subcommand("demo", "Tour the proxy on loopback, in front of built-in backends");
  demo_command.add_flag("--once", demo_options.once, "Exit after the tour");

  app.footer(
      "Examples:\n"
      "  ringway demo\n"
      "  ringway check --config ringway.yaml\n"
      "  ringway run --config ringway.yaml\n"
      "  ringway reload --help");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (run_command) return run(run_options);
  if (check_command) return check(check_options);
  if (reload_command) return reload(reload_options);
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
