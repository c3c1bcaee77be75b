// The host names in use and their last good answers, kept fresh. Backends with the same name share one lookup.
#pragma once

#include <map>
#include <memory>
#include <string>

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
  Host(Hosts& hosts, std::string name);
  ~Host();

  void subscribe(HostSubscriber& subscriber) { subscribers_.push_back(subscriber); }
  const std::vector<base::Ip>& addresses() const { return addresses_; }
  // Whether a lookup has ended, well or not.
  bool tried() const { return tried_; }
  void start_over();

 private:
  void look_up();
  void on_answer(const Answer& answer);

  Hosts& hosts_;
  std::string name_;
  std::vector<base::Ip> addresses_;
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

  // Comes before any `find`. Throws std::runtime_error, and then nothing has changed.
  void configure(const config::Dns& settings);
  // The name is looked up for as long as anybody holds it.
  std::shared_ptr<Host> find(const std::string& name);
  const LookupCounts& counts() const { return counts_; }

 private:
  friend class Host;

  io::Loop& loop_;
  config::Dns settings_;
  std::unique_ptr<Resolver> resolver_;
  Throttle throttle_;
  std::map<std::string, Host*> by_name_;
  LookupCounts counts_;
};

}  // namespace ringway::control
