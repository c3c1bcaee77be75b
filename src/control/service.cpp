// Putting the parts together, and the life cycle: starting, serving, stopping.
#include "control/service.h"

#include <csignal>

#include "base/log.h"
#include "control/admin_server.h"
#include "control/api.h"
#include "control/api_access.h"
#include "control/control_socket.h"
#include "control/metrics.h"
#include "control/process.h"
#include "control/reloader.h"
#include "control/scraper.h"
#include "control/signals.h"
#include "control/systemd.h"

namespace ringway::control {
namespace {

using enum base::LogLevel;

constexpr std::string_view kMetricsText = "text/plain; version=0.0.4; charset=utf-8";
constexpr auto kPhaseLabels = std::to_array<std::string_view>({"starting", "serving", "stopping"});

// For an old process or an admin client, after the limit on the work itself.
constexpr std::chrono::seconds kLastCall{2};

std::string overrides_file(const base::Endpoint& socket) {
  return socket.path.substr(0, socket.path.rfind('.')) + ".states";
}

class Service final : private ReloadEvents, private SuccessionEvents {
 public:
  Service(const std::string& file, unsigned workers, double start_time, const Inheritance& inheritance)
      : start_time_(start_time),
        controller_(loop_, workers, static_cast<bool>(inheritance.link),
                    overrides_file(inheritance.control->endpoint())),
        reloader_(loop_, file, controller_, *this),
        succession_(loop_, {own_program(), file}, controller_, reloader_, *this),
        scraper_(loop_, controller_, "ringway-scrape"),
        api_(loop_, controller_, reloader_, succession_, start_time, [this] { return phase_label(); }),
        admin_(loop_, routes(), {.screen = std::bind_front(&Service::screen, this)}),
        control_(loop_, routes(), {is_own_user_or_root, screen_on_socket}),
        signals_(loop_, [this](int signal) { on_signal(signal); }),
        watchdog_(loop_, controller_.crew()),
        stop_delay_(loop_, [this] { close_listeners(); }),
        last_call_(loop_, [this] { loop_.stop(); }) {}

  void run(Reading reading, Inheritance& inheritance) {
    succession_.begin(inheritance);
    // The admin port answers while the backends are awaited.
    follow_admin(reloader_.start(reading));
    reading = {};  // or its rings would outlive every reload
    loop_.run();
    if (in_charge_) controller_.overrides().remove_file();
  }

 private:
  enum class Phase { starting, serving, stopping };

  std::string_view phase_label() const { return kPhaseLabels[static_cast<size_t>(phase_)]; }

  std::vector<AdminRoute> routes() {
    std::vector<AdminRoute> all = api_.routes();
    all.push_back(
        {"GET", "/healthz", [](const AdminRequest&, const Respond& respond) { respond(200, kPlainText, "ok\n"); }});
    all.push_back({"GET", "/ready", std::bind_front(&Service::ready, this)});
    all.push_back({"GET", "/metrics", std::bind_front(&Service::scrape, this)});
    return all;
  }

  std::optional<Refusal> screen(AdminRoute::Access access, const http::Fields& fields) const {
    return screen_on_port(access, fields, tokens_);
  }

  void ready(const AdminRequest& /*request*/, const Respond& respond) const {
    if (phase_ == Phase::serving) return respond(200, kPlainText, "ready\n");
    respond(503, kPlainText, fmt::format("{}\n", phase_label()));
  }

  void scrape(const AdminRequest& /*request*/, const Respond& respond) {
    scraper_.request(
        "metrics", [this] { return [sources = gather_metrics()] { return render_metrics(sources); }; },
        [respond](const std::string& text) { respond(200, kMetricsText, text); });
  }

  MetricSources gather_metrics() {
    MetricSources sources{.listeners = controller_.model().listeners,
                          .discovery = controller_.model().sources.status(*controller_.model().blueprint),
                          .reloads = reloader_.status(),
                          .lookups = controller_.surroundings().hosts.counts(),
                          .access_log = controller_.access_file().writer()->counts(),
                          .limits = controller_.limits(),
                          .old_processes = succession_.predecessors().list().size(),
                          .workers = controller_.surroundings().workers,
                          .start_time = start_time_};
    for (const auto& [name, account] : controller_.ledger().accounts()) sources.pools.push_back(account);
    return sources;
  }

  void on_reload_begun() override { notify_reloading(); }

  void on_commit(const Model& next) override {
    base::set_log_level(next.blueprint->settings.log_level);
    follow_admin(next);
    if (phase_ == Phase::starting) succession_.prepare_sockets(next);
  }

  void follow_admin(const Model& model) {
    if (in_charge_) admin_.listen(model.admin);
    tokens_ = model.blueprint->settings.admin.tokens;
  }

  void on_reload_ended() override {
    if (phase_ == Phase::stopping) return;
    if (std::exchange(phase_, Phase::serving) == Phase::starting) {
      announce();
      succession_.on_serving();
    }
    notify_ready(reloader_.status().last_succeeded ? "Serving" : "Serving; the last reload failed");
  }

  void on_in_charge() override {
    in_charge_ = true;
    control_.listen(succession_.control_socket());
    follow_admin(controller_.model());
    if (phase_ == Phase::serving) notify_ready("Serving");
  }

  void on_replaced() override {
    in_charge_ = false;
    for (AdminServer* server : {&admin_, &control_}) server->drain([this] { exit_if_done(); });
    wind_down(controller_.model().blueprint->settings.upgrade.grace);
  }

  void on_told_to_stop() override { wind_down(stop_settings().timeout); }
  void on_released() override { exit_if_done(); }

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
    if (signal == SIGUSR1) return reopen_access_log();
    succession_.upgrade(/*force=*/false, {});
  }

  void reopen_access_log() {
    controller_.access_file().reopen();
    succession_.predecessors().signal(SIGUSR1);
  }

  void stop() {
    if (std::exchange(phase_, Phase::stopping) == Phase::stopping) {
      base::log(warning, "stopping at once");
      succession_.predecessors().tell_to_stop();
      return loop_.stop();
    }
    base::log(info, "stopping");
    notify_stopping();
    succession_.stop();
    reloader_.stop("the proxy is stopping");
    stop_delay_.start(stop_settings().delay);
  }

  void close_listeners() {
    succession_.predecessors().tell_to_stop();
    wind_down(stop_settings().timeout);
  }

  void wind_down(base::Duration limit) {
    if (!last_call_.running() || limit + kLastCall < last_call_.time_left()) last_call_.start(limit + kLastCall);
    controller_.stop(limit, [this] {
      work_has_ended_ = true;
      exit_if_done();
    });
  }

  // A service manager takes the exit of the main process for the end of them all.
  void exit_if_done() {
    const bool owes_answers =
        !in_charge_ && (admin_.has_connections() || control_.has_connections() || succession_.is_handing_over());
    if (work_has_ended_ && !owes_answers && succession_.predecessors().list().empty()) loop_.stop();
  }

  const config::Stop& stop_settings() const { return controller_.model().blueprint->settings.stop; }

  double start_time_;
  Phase phase_ = Phase::starting;
  bool in_charge_ = false;
  bool work_has_ended_ = false;
  std::vector<std::string> tokens_;
  io::Loop loop_;
  Controller controller_;
  Reloader reloader_;
  Succession succession_;
  Scraper scraper_;
  Api api_;
  AdminServer admin_;
  AdminServer control_;
  Signals signals_;
  Watchdog watchdog_;
  io::FunctionTimer stop_delay_;
  io::FunctionTimer last_call_;
};

std::vector<std::string> start_and_serve(const std::string& config_file, Inheritance& inheritance) {
  inheritance.receive();
  raise_descriptor_limit();
  const double start_time = unix_time();
  Reading reading = read_config(config_file, {});
  if (!reading.blueprint) return reading.problems;
  const config::Config& settings = reading.blueprint->settings;
  base::set_log_level(settings.log_level);
  const unsigned workers = settings.workers ? *settings.workers : usable_cpus();
  if (!inheritance.control) inheritance.control = open_control_socket(config_file);
  Service(config_file, workers, start_time, inheritance).run(std::move(reading), inheritance);
  base::log(info, "stopped");
  base::flush_log();
  return {};
}

}  // namespace

std::vector<std::string> serve(const std::string& config_file) {
  block_signals();
  Inheritance inheritance;
  try {
    std::vector<std::string> problems = start_and_serve(config_file, inheritance);
    if (!problems.empty()) inheritance.decline(problems);
    return problems;
  } catch (const std::exception& failure) {
    inheritance.decline({failure.what()});
    throw;
  }
}

}  // namespace ringway::control
