// Taking the file into service, all or nothing: read and build in the background, open what is new, wait for the new
// backends, commit. Nothing can fail once the wait has begun. Start-up is the same, from an empty model.
// Changed DNS answers take turns with reloads on the last part of that road.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "control/background.h"
#include "control/controller.h"
#include "control/file_watch.h"
#include "control/outcome.h"
#include "control/staging.h"

namespace ringway::control {

// One reading of the file.
struct Reading {
  std::optional<FileStamp> stamp;              // none if it is missing, or changed meanwhile
  std::shared_ptr<const Blueprint> blueprint;  // null if there are problems
  std::vector<std::string> problems;
  std::vector<std::string> excesses;  // over a pool's max_moved
};

// Slow. Does not throw.
Reading read_config(const std::string& file, const Blueprint& previous);

struct ReloadStatus {
  uint64_t successes = 0;
  uint64_t failures = 0;
  bool last_succeeded = true;
  double last_success_time = 0;  // Unix time, of start-up at first
};

class ReloadEvents {
 public:
  virtual void on_reload_begun() = 0;
  virtual void on_commit(const Model& next) = 0;
  // Also ends start-up.
  virtual void on_reload_ended() = 0;

 protected:
  ~ReloadEvents() = default;
};

class Reloader {
 public:
  using Done = std::function<void(const Outcome&)>;

  Reloader(io::Loop& loop, std::string file, Controller& controller, ReloadEvents& events);
  Reloader(const Reloader&) = delete;
  ~Reloader();

  // Returns the model that is about to be committed. Throws std::runtime_error.
  const Model& start(const Reading& reading);
  // The requests that come during one reload are answered together by the next, but forced ones apart from the rest.
  // `force` lifts max_moved, and only for the file as it is now.
  void request(Done done = {}, bool force = false);
  // Refuses later requests, and the current one unless it is committed.
  void stop(std::string reason);
  // Once what is under way has ended, begins nothing more until `release`. `done` gets what a reload would be refused
  // for under max_moved.
  void hold(std::function<void(std::vector<std::string> excesses)> done);
  void release();
  bool is_held() const { return phase_ == Phase::held; }
  bool has_requests() const { return !queued_.empty(); }
  const ReloadStatus& status() const { return status_; }

 private:
  enum class Phase { idle, reading, staging, committing, held };
  struct Request {
    Done done;
    std::optional<FileStamp> forced;
  };

  void on_settled(const FileStamp& stamp);
  void begin_next();
  void read_in_background(std::function<void(const Reading&)> done);
  void take_requests();
  std::vector<std::string> judge_excesses(const Reading& reading) const;
  void on_read(const Reading& reading, const std::optional<FileStamp>& settled);
  const Model& stage(std::shared_ptr<const Blueprint> blueprint);
  void on_answers();
  void commit(Model next);
  void commit_rediscovery(Model next);
  void finish(const Outcome& outcome);
  void account_for(const Outcome& outcome);

  io::Loop& loop_;
  std::string file_;
  Controller& controller_;
  ReloadEvents& events_;

  Phase phase_ = Phase::idle;
  ChangeCause cause_ = ChangeCause::reload;  // of what is under way
  bool starting_ = true;
  std::optional<Outcome> stopped_;  // with its answer to every request
  std::function<void(std::vector<std::string>)> on_held_;
  std::vector<Done> current_;
  std::optional<FileStamp> forced_;  // by all of those
  std::deque<Request> queued_;
  std::optional<FileStamp> settled_;  // a version that `watch` asks for
  std::optional<FileStamp> last_read_;
  ReloadStatus status_;

  std::unique_ptr<FileWatch> watch_;
  io::FunctionTimer answers_;  // joins the answers of one turn
  Background background_;
  Staging staging_;
};

}  // namespace ringway::control
