#include "control/succession.h"

#include <algorithm>
#include <csignal>

#include "base/log.h"
#include "control/systemd.h"

namespace ringway::control {
namespace {

using enum base::LogLevel;
using Origin = io::ListenSockets::Origin;

constexpr base::Duration kReportEvery{200};

}  // namespace

Succession::Succession(io::Loop& loop, Launch launch, Controller& controller, Reloader& reloader,
                       SuccessionEvents& events)
    : loop_(loop),
      launch_(std::move(launch)),
      controller_(controller),
      reloader_(reloader),
      events_(events),
      predecessors_(
          loop, [this] { on_news(); }, [this] { on_dismissed(); }),
      next_report_(loop, [this] { send_report(); }) {}

void Succession::begin(Inheritance& inheritance) {
  inheritance_ = &inheritance;
  control_ = std::move(inheritance.control);
  Surroundings& surroundings = controller_.surroundings();
  surroundings.inherited.assign(inheritance.sockets.begin(), inheritance.sockets.end());
  surroundings.hosts.recall(inheritance.memories.hosts);
  surroundings.memories = std::move(inheritance.memories.pools);
  if (!inheritance.link) return events_.on_in_charge();
  set_main_process(false);
  flows_.emplace(loop_, std::move(inheritance.flows),
                 [this](const proxy::FlowRecords& flows) { controller_.crew().resume_flows(flows); });
}

// Only now that nothing can fail: a socket that was added and closed again would take connections with it.
void Succession::prepare_sockets(const Model& first) {
  Surroundings& surroundings = controller_.surroundings();
  for (const auto& sockets : inheritance_->sockets) {
    const std::string address = sockets->endpoint().to_string();
    try {
      if (std::ranges::count(first.sockets, sockets) > 0) {
        sockets->spread_over(surroundings.workers);
      } else if (sockets != first.admin && sockets->origin() == Origin::service_manager) {
        base::log(warning, "no listener uses the socket on {} that systemd passed", address);
      }
    } catch (const std::system_error& failure) {
      base::log(warning, "the workers share the sockets on {} unevenly: {}", address, failure.what());
    }
  }
  // systemd holds its ports whatever the file says, so those stay at hand for a later reload.
  std::erase_if(surroundings.inherited,
                [](const auto& sockets) { return sockets->origin() != Origin::service_manager; });
}

void Succession::on_serving() {
  controller_.surroundings().memories.clear();
  controller_.surroundings().hosts.recall({});
  if (!inheritance_->link) {
    inheritance_->sockets.clear();
    phase_ = Phase::in_charge;
    return;
  }
  phase_ = Phase::taking_over;
  predecessors_.add(std::move(inheritance_->link), {}).send(to_json(Outcome{}));
}

void Succession::take_charge() {
  phase_ = Phase::in_charge;
  // No sooner, or a process that ended early would take the paths from under the old one.
  control_->set_owner_of_path(true);
  for (const auto& sockets : std::exchange(inheritance_->sockets, {})) sockets->set_owner_of_path(true);
  for (auto& [link, report] : std::exchange(inheritance_->elders, {}))
    predecessors_.add(io::Fd(link), std::move(report));
  set_main_process(true);
  events_.on_in_charge();
}

void Succession::on_news() {
  if (phase_ == Phase::taking_over) take_charge();
  predecessors_.count_in(controller_.model());
  if (predecessors_.list().empty()) events_.on_released();
}

void Succession::on_dismissed() {
  base::log(info, "stopping: the old process has given up the upgrade");
  phase_ = Phase::stopping;
  inheritance_->sockets.clear();
  events_.on_told_to_stop();
}

std::string_view Succession::objection() const {
  switch (phase_) {
    case Phase::starting:
    case Phase::taking_over: return "the proxy is starting";
    case Phase::upgrading: return "an upgrade is under way";
    case Phase::replaced: return "this process has been replaced";
    case Phase::stopping: return "the proxy is stopping";
    case Phase::in_charge: break;
  }
  return getpid() == 1 ? "the proxy is process 1, whose exit would end its container; replace the container" : "";
}

void Succession::upgrade(bool force, Reloader::Done done) {
  if (const std::string_view why = objection(); !why.empty()) {
    base::log(warning, "not upgrading: {}", why);
    if (done) done({.problems = {std::string(why)}});
    return;
  }
  phase_ = Phase::upgrading;
  done_ = std::move(done);
  base::log(info, "upgrading to {}", launch_.program);
  reloader_.hold([this, force](std::vector<std::string> excesses) {
    if (phase_ != Phase::upgrading) return;
    for (std::string& excess : excesses) excess += "; if that is meant, use `ringway upgrade --force`";
    force || excesses.empty() ? launch() : fail(excesses);
  });
}

proxy::Sockets Succession::all_sockets() const {
  const Model& model = controller_.model();
  proxy::Sockets all = model.sockets;
  if (model.admin) all.push_back(model.admin);
  for (const auto& activated : controller_.surroundings().inherited) {
    if (std::ranges::count(all, activated) == 0) all.push_back(activated);
  }
  return all;
}

void Succession::launch() try {
  Handover handover{.control = control_->fd(0), .elders = predecessors_.list()};
  for (const auto& sockets : all_sockets()) {
    Handover::Sockets& entry = handover.sockets.emplace_back();
    entry.activated = sockets->origin() == Origin::service_manager;
    for (unsigned index = 0; index < sockets->size(); ++index) entry.fds.push_back(sockets->fd(index));
  }
  for (const auto& pool : controller_.model().pools) handover.memories.pools[pool->name()] = pool->remember();
  handover.memories.hosts = controller_.surroundings().hosts.remember();

  const auto on_started = [this](const std::vector<std::string>& problems) {
    if (phase_ == Phase::upgrading) problems.empty() ? hand_over() : fail(problems);
  };
  successor_.emplace(loop_, launch_, std::move(handover),
                     Successor::Events{on_started, [this] { events_.on_told_to_stop(); }});
} catch (const std::runtime_error& failure) {
  fail({failure.what()});
}

void Succession::fail(const std::vector<std::string>& problems) {
  phase_ = Phase::in_charge;
  successor_.reset();
  for (const std::string& problem : problems) base::log(error, "{}", problem);
  base::log(error, "upgrade failed; this process carries on");
  reloader_.release();
  if (done_) std::exchange(done_, nullptr)({.problems = problems});
}

void Succession::hand_over() {
  phase_ = Phase::replaced;
  const Hello& heir = successor_->identity();
  notify_main_process(heir.pid);
  for (const auto& sockets : all_sockets()) sockets->set_owner_of_path(false);
  std::exchange(control_, nullptr)->set_owner_of_path(false);
  predecessors_.forget();
  // A reload that was asked for meanwhile may be of a later file than the one that it read.
  if (reloader_.has_requests()) kill(heir.pid, SIGHUP);
  reloader_.stop("an upgrade came between; try again");

  const std::string change = fmt::format("version {} now serves, as process {}", heir.version, heir.pid);
  base::log(info, "{}; this one finishes its connections", change);
  controller_.crew().give_up_flows([this, change](const proxy::FlowRecords& flows) {
    successor_->give(*flows);
    // By the time that the workers answer, they accept nothing more, and the report is complete.
    controller_.crew().ping([this, change] {
      send_report();
      if (done_) std::exchange(done_, nullptr)({.changes = {change}});
      events_.on_released();
    });
  });
  events_.on_replaced();
}

void Succession::send_report() {
  successor_->report(report_on(controller_.model()));
  next_report_.start(kReportEvery);
}

void Succession::stop() {
  if (phase_ == Phase::replaced) return;
  if (std::exchange(phase_, Phase::stopping) != Phase::upgrading) return;
  if (successor_) successor_->dismiss();
  successor_.reset();
  if (done_) std::exchange(done_, nullptr)({.problems = {std::string(objection())}});
}

}  // namespace ringway::control
