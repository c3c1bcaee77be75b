// The names in use and their last good answers, kept fresh. All that use the same name share one lookup.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "control/memories.h"
#include "control/resolver.h"
#include "control/throttle.h"

namespace ringway::control {

class Hosts;

// Unsubscribes when it is destroyed.
class HostSubscriber
    : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  // After the first lookup, and after each that gives other addresses.
  virtual void on_host_change() = 0;

 protected:
  ~HostSubscriber() = default;
};

class Host : public std::enable_shared_from_this<Host> {
 public:
  Host(Hosts& hosts, std::string name, Query query);
  ~Host();

  void subscribe(HostSubscriber& subscriber) { subscribers_.push_back(subscriber); }
  // The last good answer, or null. It is the same object until another differs from it.
  const SharedRecords& records() const { return records_; }
  bool failing() const { return failing_; }
  // Whether a lookup has ended, well or not.
  bool tried() const { return tried_; }
  void start_over();

 private:
  void look_up();
  void ask(Query query, std::function<void(const Answer&)> done);
  void confirm(Query family, Answer partial);
  void on_answer(const Answer& answer);

  Hosts& hosts_;
  std::string name_;
  Query query_;
  SharedRecords records_;
  unsigned round_ = 0;  // answers from before a new start are ignored
  bool tried_ = false;
  bool failing_ = false;
  boost::intrusive::list<HostSubscriber, boost::intrusive::constant_time_size<false>> subscribers_;
  Throttle::Job job_;
  io::FunctionTimer timer_;
};

struct LookupCounts {
  uint64_t successes = 0;
  uint64_t failures = 0;
};

// Outlives every Host.
class Hosts {
 public:
  explicit Hosts(io::Loop& loop);

  // Comes before the first lookup, which `find` leaves to a later turn.
  // Throws std::runtime_error, and then nothing has changed.
  void configure(const config::Dns& settings);
  // The name is looked up for as long as anybody holds it.
  std::shared_ptr<Host> find(const std::string& name, Query query);
  // Called whenever a host calls its subscribers.
  void observe(std::function<void()> observer) { observer_ = std::move(observer); }
  std::vector<HostMemory> remember() const;
  // Names that are found from now on begin with these answers.
  void recall(const std::vector<HostMemory>& memories);
  const LookupCounts& counts() const { return counts_; }

 private:
  friend class Host;

  io::Loop& loop_;
  config::Dns settings_;
  std::unique_ptr<Resolver> resolver_;
  Throttle throttle_;
  std::map<std::pair<std::string, Query>, Host*> by_name_;
  std::map<std::pair<std::string, Query>, SharedRecords> recalled_;
  std::function<void()> observer_;
  LookupCounts counts_;
};

}  // namespace ringway::control
