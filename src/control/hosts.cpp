// Refreshing host names.
#include "control/hosts.h"

#include "base/log.h"
#include "base/text.h"

namespace ringway::control {
namespace {

// More at once would overflow a UDP socket's buffer, here or at the server.
constexpr size_t kLookupsAtOnce = 64;
constexpr base::Duration kUnresolvedRetry = std::chrono::seconds(1);

}  // namespace

Host::Host(Hosts& hosts, std::string name)
    : hosts_(hosts),
      name_(std::move(name)),
      job_(hosts.throttle_, [this] { look_up(); }),
      timer_(hosts.loop_, [this] { job_.request(); }) {
  hosts_.by_name_.emplace(name_, this);
  start_over();
}

Host::~Host() { hosts_.by_name_.erase(name_); }

void Host::start_over() {
  tried_ = false;
  timer_.cancel();
  job_.request_first();
}

void Host::look_up() {
  hosts_.resolver_->look_up(name_, [weak = weak_from_this()](const Answer& answer) {
    if (const auto self = weak.lock()) self->on_answer(answer);
  });
}

void Host::on_answer(const Answer& answer) {
  job_.release();
  const bool failed = answer.addresses.empty();
  ++(failed ? hosts_.counts_.failures : hosts_.counts_.successes);
  if (failed && !failing_) {
    base::log(base::LogLevel::warning, "cannot resolve {}: {}{}", name_, answer.error,
              addresses_.empty() ? "" : "; keeping the last answer");
  }
  if (!failed && failing_) base::log(base::LogLevel::info, "{} resolves again", name_);
  failing_ = failed;

  const bool changed = !failed && answer.addresses != addresses_;
  if (changed) addresses_ = answer.addresses;
  const base::Duration refresh = hosts_.settings_.refresh;
  timer_.start(addresses_.empty() ? std::min(refresh, kUnresolvedRetry) : refresh);
  if (std::exchange(tried_, true) && !changed) return;
  for (HostSubscriber& subscriber : subscribers_) subscriber.on_host_change();
}

Hosts::Hosts(io::Loop& loop) : loop_(loop), throttle_(loop, kLookupsAtOnce) {}

void Hosts::configure(const config::Dns& settings) {
  const bool changed = settings != settings_;
  // A new resolver also sees an edited resolv.conf, but that alone is no reason to drop lookups.
  if (changed || !resolver_ || resolver_->idle()) resolver_ = std::make_unique<Resolver>(loop_, settings);
  if (!changed) return;
  settings_ = settings;
  for (const auto& [name, host] : by_name_) host->start_over();
}

std::shared_ptr<Host> Hosts::find(const std::string& name) {
  std::string key = base::lower_case(name);
  const auto known = by_name_.find(key);
  return known != by_name_.end() ? known->second->shared_from_this() : std::make_shared<Host>(*this, std::move(key));
}

}  // namespace ringway::control
