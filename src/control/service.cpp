// Putting the parts together, and the life cycle: starting, serving, stopping.
#include "control/service.h"

#include <csignal>

#include "base/log.h"
#include "control/admin_server.h"
#include "control/client.h"
#include "control/control_socket.h"
#include "control/process.h"
#include "control/reloader.h"
#include "control/scraper.h"
#include "control/signals.h"
#include "control/systemd.h"

namespace ringway::control {
namespace {

using enum base::LogLevel;

constexpr std::string_view kMetricsText = "text/plain; version=0.0.4; charset=utf-8";

class Service final : private ReloadEvents {
 public:
  Service(const std::string& file, unsigned workers, double start_time)
      : start_time_(start_time),
        controller_(loop_, workers),
        reloader_(loop_, file, controller_, *this),
        scraper_(loop_, controller_.ledger(), [this] { return gather_metrics(); }),
        admin_(loop_, admin_routes()),
        control_(loop_, control_routes(), is_own_user_or_root),
        signals_(loop_, [this](int signal) { on_signal(signal); }),
        watchdog_(loop_, controller_.crew()),
        stop_delay_(loop_, [this] { close_listeners(); }) {
    control_.listen(open_control_socket(file));
  }

  void run(Reading reading) {
    // The admin port answers while the backends are awaited.
    admin_.listen(reloader_.start(reading).admin);
    reading = {};  // or its rings would outlive every reload
    loop_.run();
  }

 private:
  enum class Phase { starting, serving, stopping };

  std::vector<AdminRoute> admin_routes() {
    return {
        {"GET", "/healthz", [](const Respond& respond) { respond(200, kPlainText, "ok\n"); }},
        {"GET", "/ready",
         [this](const Respond& respond) {
           if (phase_ == Phase::serving) return respond(200, kPlainText, "ready\n");
           respond(503, kPlainText, phase_ == Phase::starting ? "starting\n" : "stopping\n");
         }},
        {"GET", "/metrics",
         [this](const Respond& respond) {
           scraper_.request([respond](const std::string& text) { respond(200, kMetricsText, text); });
         }},
    };
  }

  std::vector<AdminRoute> control_routes() {
    std::vector<AdminRoute> routes = admin_routes();
    routes.push_back({"POST", kReloadPath, [this](const Respond& respond) {
                        reloader_.request([respond](const Outcome& outcome) {
                          respond(outcome.ok() ? 200 : 409, "application/json", to_json(outcome));
                        });
                      }});
    return routes;
  }

  MetricSources gather_metrics() {
    MetricSources sources{.listeners = controller_.model().listeners,
                          .discovery = controller_.model().sources.status(*controller_.model().blueprint),
                          .reloads = reloader_.status(),
                          .lookups = controller_.surroundings().hosts.counts(),
                          .workers = controller_.surroundings().workers,
                          .start_time = start_time_};
    for (const auto& [name, account] : controller_.ledger().accounts()) sources.pools.push_back(account);
    return sources;
  }

  void on_reload_begun() override { notify_reloading(); }

  void on_commit(const Model& next) override {
    base::set_log_level(next.blueprint->settings.log_level);
    admin_.listen(next.admin);
  }

  void on_reload_ended() override {
    if (phase_ == Phase::stopping) return;
    if (std::exchange(phase_, Phase::serving) == Phase::starting) announce();
    notify_ready(reloader_.status().last_succeeded ? "Serving" : "Serving; the last reload failed");
  }

  void announce() {
    const Model& model = controller_.model();
    for (const route::Listener& listener : model.listeners) {
      base::log(info, "listener {}: listening on {}", listener.config->name, listener.config->listen.to_string());
    }
    if (model.admin) base::log(info, "admin: listening on {}", model.admin->endpoint().to_string());
    base::log(info, "ready: version {}, workers {}, descriptor limit {}", version(), controller_.surroundings().workers,
              descriptor_limit());
  }

  void on_signal(int signal) {
    if (signal == SIGHUP) return reloader_.request();
    if (signal == SIGTERM || signal == SIGINT) return stop();
    base::log(warning, "ignoring {}", signal == SIGUSR1 ? "SIGUSR1" : "SIGUSR2");
  }

  void stop() {
    if (std::exchange(phase_, Phase::stopping) == Phase::stopping) {
      base::log(warning, "stopping at once");
      return loop_.stop();
    }
    base::log(info, "stopping");
    notify_stopping();
    reloader_.stop();
    stop_delay_.start(stop_settings().delay);
  }

  void close_listeners() {
    controller_.stop(stop_settings().timeout, [this] { loop_.stop(); });
  }

  const config::Stop& stop_settings() const { return controller_.model().blueprint->settings.stop; }

  double start_time_;
  Phase phase_ = Phase::starting;
  io::Loop loop_;
  Controller controller_;
  Reloader reloader_;
  Scraper scraper_;
  AdminServer admin_;
  AdminServer control_;
  Signals signals_;
  Watchdog watchdog_;
  io::FunctionTimer stop_delay_;
};

}  // namespace

std::vector<std::string> serve(const std::string& config_file) {
  block_signals();
  raise_descriptor_limit();
  const double start_time = unix_time();
  Reading reading = read_config(config_file, {});
  if (!reading.blueprint) return reading.problems;
  const config::Config& settings = reading.blueprint->settings;
  base::set_log_level(settings.log_level);
  const unsigned workers = settings.workers ? *settings.workers : usable_cpus();
  Service(config_file, workers, start_time).run(std::move(reading));
  base::log(info, "stopped");
  base::flush_log();
  return {};
}

}  // namespace ringway::control
