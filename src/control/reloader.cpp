// The steps of a reload, and the queue of those who wait for one.
#include "control/reloader.h"

#include "base/log.h"
#include "config/load.h"
#include "control/differences.h"
#include "control/guard.h"
#include "control/process.h"

namespace ringway::control {
namespace {

using enum base::LogLevel;

void answer(const std::vector<Reloader::Done>& waiters, const Outcome& outcome) {
  for (const Reloader::Done& done : waiters) {
    if (done) done(outcome);
  }
}

// `auto` that stays `auto` is no change, even if the CPUs have changed since.
void require_same_workers(std::optional<unsigned> before, std::optional<unsigned> after, unsigned running) {
  if (after == before) return;
  const unsigned wanted = after ? *after : usable_cpus();
  if (wanted == running) return;
  throw std::runtime_error(
      fmt::format("workers: a change from {} to {} needs `ringway upgrade` or a restart", running, wanted));
}

Reading read_guarded(const std::string& file, const Blueprint& previous, const Overrides& overrides) try {
  Reading reading = read_config(file, previous);
  if (reading.blueprint) reading.excesses = excessive_moves(previous, *reading.blueprint, overrides);
  return reading;
} catch (const std::exception& failure) {
  return {.problems = {fmt::format("{}: cannot measure what moves: {}", file, failure.what())}};
}

}  // namespace

Reading read_config(const std::string& file, const Blueprint& previous) try {
  const std::optional<FileStamp> stamp = stamp_of(file);
  config::Loaded loaded = config::load_file(file);
  Reading reading{stamp_of(file) == stamp ? stamp : std::nullopt, nullptr, std::move(loaded.problems)};
  if (!loaded.config) return reading;
  reading.blueprint = make_blueprint(std::move(*loaded.config), previous);
  return reading;
} catch (const std::exception& failure) {
  return {.problems = {fmt::format("{}: cannot build the rings: {}", file, failure.what())}};
}

Reloader::Reloader(io::Loop& loop, std::string file, Controller& controller, ReloadEvents& events)
    : loop_(loop),
      file_(std::move(file)),
      controller_(controller),
      events_(events),
      answers_(loop, [this] { on_answers(); }),
      background_(loop, "ringway-reload"),
      staging_(controller.surroundings(), controller.model(), background_,
               [this](Model next) { commit(std::move(next)); }) {
  controller_.surroundings().hosts.observe([this] {
    if (!answers_.running()) answers_.start({});
  });
}

Reloader::~Reloader() { controller_.surroundings().hosts.observe({}); }

const Model& Reloader::start(const Reading& reading) {
  last_read_ = reading.stamp;
  return stage(reading.blueprint);
}

void Reloader::request(Done done, bool force) {
  if (stopped_) return answer({std::move(done)}, *stopped_);
  queued_.push_back({std::move(done), force ? stamp_of(file_) : std::nullopt});
  begin_next();
}

void Reloader::stop(std::string reason) {
  stopped_ = {.problems = {std::move(reason)}};
  watch_.reset();
  staging_.stop();
  for (const Request& request : std::exchange(queued_, {})) answer({request.done}, *stopped_);
  if (phase_ != Phase::committing) answer(std::exchange(current_, {}), *stopped_);
}

void Reloader::hold(std::function<void(std::vector<std::string>)> done) {
  on_held_ = std::move(done);
  begin_next();
}

void Reloader::release() {
  phase_ = Phase::idle;
  begin_next();
}

void Reloader::on_settled(const FileStamp& stamp) {
  settled_ = stamp;
  begin_next();
}

void Reloader::on_answers() {
  staging_.on_answer();
  begin_next();
}

void Reloader::begin_next() {
  if (phase_ != Phase::idle || stopped_) return;
  if (on_held_) {
    phase_ = Phase::held;
    return read_in_background(
        [done = std::exchange(on_held_, nullptr)](const Reading& reading) { done(reading.excesses); });
  }
  if (settled_ == last_read_ || !watch_) settled_.reset();
  // When both wait, answers and reloads take turns.
  const Model& model = controller_.model();
  const bool wanted = !queued_.empty() || settled_;
  if (model.sources.have_news_for(*model.blueprint) && (!wanted || cause_ == ChangeCause::reload)) {
    phase_ = Phase::staging;
    cause_ = ChangeCause::dns;
    return staging_.begin_rediscovery();
  }
  if (!wanted) return;
  cause_ = ChangeCause::reload;
  phase_ = Phase::reading;
  take_requests();
  events_.on_reload_begun();
  read_in_background(
      [this, settled = std::exchange(settled_, {})](const Reading& reading) { on_read(reading, settled); });
}

void Reloader::read_in_background(std::function<void(const Reading&)> done) {
  background_.run([file = file_, previous = controller_.model().blueprint,
                   overrides = controller_.overrides()] { return read_guarded(file, *previous, overrides); },
                  std::move(done));
}

void Reloader::take_requests() {
  forced_ = queued_.empty() ? std::nullopt : queued_.front().forced;
  for (; !queued_.empty() && queued_.front().forced == forced_; queued_.pop_front()) {
    current_.push_back(std::move(queued_.front().done));
  }
}

// Returns the problems.
std::vector<std::string> Reloader::judge_excesses(const Reading& reading) const {
  std::vector<std::string> problems;
  for (const std::string& excess : reading.excesses) {
    if (forced_ && forced_ == reading.stamp) {
      base::log(warning, "{}; forced", excess);
    } else {
      problems.push_back(fmt::format("{}; {}if that is meant, use `ringway reload --force`", excess,
                                     forced_ ? "the file changed after it was forced; " : ""));
    }
  }
  return problems;
}

void Reloader::on_read(const Reading& reading, const std::optional<FileStamp>& settled) {
  if (stopped_) return;
  if (current_.empty() && reading.stamp != settled) {
    // Somebody began to write again. The watch will tell when they are done.
    phase_ = Phase::idle;
    events_.on_reload_ended();
    return begin_next();
  }
  last_read_ = reading.stamp;
  if (!reading.blueprint) return finish({.problems = reading.problems});
  if (auto problems = judge_excesses(reading); !problems.empty()) return finish({.problems = std::move(problems)});
  try {
    require_same_workers(controller_.model().blueprint->settings.workers, reading.blueprint->settings.workers,
                         controller_.surroundings().workers);
    stage(reading.blueprint);
  } catch (const std::runtime_error& refusal) {
    finish({.problems = {refusal.what()}});
  }
}

const Model& Reloader::stage(std::shared_ptr<const Blueprint> blueprint) {
  Model next = make_model(std::move(blueprint), controller_.model(), controller_.surroundings());
  const config::Config& settings = next.blueprint->settings;
  std::unique_ptr<FileWatch> watch;
  if (settings.watch && !watch_) {
    watch = std::make_unique<FileWatch>(loop_, file_, [this](const FileStamp& stamp) { on_settled(stamp); });
  }
  AccessFile::Opened access_log = AccessFile::open(settings.access_log);
  // The last step that can fail, because it takes effect at once: new names are looked up with the new servers.
  controller_.surroundings().hosts.configure(settings.dns);
  controller_.access_file().stage(std::move(access_log));
  if (watch || !settings.watch) watch_ = std::move(watch);
  phase_ = Phase::staging;
  return staging_.begin(std::move(next));
}

void Reloader::commit(Model next) {
  phase_ = Phase::committing;
  if (cause_ == ChangeCause::dns) return commit_rediscovery(std::move(next));
  events_.on_commit(next);
  controller_.access_file().commit();
  std::vector<std::string> changes;
  if (!starting_) changes = other_differences(*controller_.model().blueprint, *next.blueprint);
  for (const std::string& line : changes) base::log(info, "{}", line);
  controller_.commit(std::move(next), cause_, [this, changes = std::move(changes)](std::vector<PoolReport> pools) {
    controller_.access_file().close_if_off();
    finish({.changes = changes, .pools = std::move(pools)});
  });
}

void Reloader::commit_rediscovery(Model next) {
  controller_.commit(std::move(next), cause_, [this](const std::vector<PoolReport>&) {
    phase_ = Phase::idle;
    begin_next();
  });
}

void Reloader::finish(const Outcome& outcome) {
  if (outcome.ok()) status_.last_success_time = unix_time();
  if (!std::exchange(starting_, false)) account_for(outcome);
  phase_ = Phase::idle;
  events_.on_reload_ended();
  answer(std::exchange(current_, {}), outcome);
  begin_next();
}

void Reloader::account_for(const Outcome& outcome) {
  status_.last_succeeded = outcome.ok();
  ++(outcome.ok() ? status_.successes : status_.failures);
  for (const std::string& problem : outcome.problems) base::log(error, "{}", problem);
  if (!outcome.ok()) return base::log(error, "reload failed; the running configuration is unchanged");
  base::log(info, "reloaded {}{}", file_, outcome.changes.empty() && outcome.pools.empty() ? ": no changes" : "");
}

}  // namespace ringway::control
