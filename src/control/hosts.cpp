// Refreshing names, and telling a lost answer from a withdrawn record.
#include "control/hosts.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace ringway::control {
namespace {

// More at once would overflow a UDP socket's buffer, here or at the server.
constexpr size_t kLookupsAtOnce = 64;
constexpr base::Duration kUnresolvedRetry = std::chrono::seconds(1);

bool is_of(Query family, const base::Ip& ip) { return ip.is_v4() == (family == Query::ipv4); }

bool has(Query family, const Records& records) {
  return std::ranges::any_of(records.addresses, [&](const base::Ip& ip) { return is_of(family, ip); });
}

}  // namespace

Host::Host(Hosts& hosts, std::string name, Query query)
    : hosts_(hosts),
      name_(std::move(name)),
      query_(query),
      job_(hosts.throttle_, [this] { look_up(); }),
      timer_(hosts.loop_, [this] { job_.request(); }) {
  hosts_.by_name_.emplace(std::pair(name_, query_), this);
  start_over();
  const auto recalled = hosts_.recalled_.find({name_, query_});
  tried_ = recalled != hosts_.recalled_.end();
  if (tried_) records_ = recalled->second;
}

Host::~Host() { hosts_.by_name_.erase({name_, query_}); }

void Host::start_over() {
  tried_ = false;
  ++round_;
  timer_.cancel();
  job_.request_first();
}

void Host::look_up() {
  ask(query_, [this](const Answer& answer) {
    if (records_ && !answer.records.empty()) {
      for (const Query family : {Query::ipv4, Query::ipv6}) {
        if (has(family, *records_) && !has(family, answer.records)) return confirm(family, answer);
      }
    }
    on_answer(answer);
  });
}

void Host::ask(Query query, std::function<void(const Answer&)> done) {
  hosts_.resolver_->look_up(name_, query,
                            [weak = weak_from_this(), round = round_, done = std::move(done)](const Answer& answer) {
                              if (const auto self = weak.lock(); self && self->round_ == round) done(answer);
                            });
}

// c-ares reports success when either of A and AAAA is answered, whatever became of the other.
void Host::confirm(Query family, Answer partial) {
  ask(family, [this, family, whole = std::move(partial)](const Answer& answer) mutable {
    const bool unknown = answer.records.empty() && !answer.absent;
    if (unknown) whole.error = fmt::format("{} ({})", answer.error, family == Query::ipv4 ? "A" : "AAAA");
    for (const base::Ip& ip : (unknown ? *records_ : answer.records).addresses) {
      if (is_of(family, ip)) whole.records.addresses.push_back(ip);
    }
    whole.records.normalise();
    on_answer(whole);
  });
}

void Host::on_answer(const Answer& answer) {
  job_.release();
  const bool failed = !answer.error.empty();
  ++(failed ? hosts_.counts_.failures : hosts_.counts_.successes);
  if (failed && !failing_) {
    base::log(base::LogLevel::warning, "cannot resolve {}: {}{}", name_, answer.error,
              records_ ? "; keeping the last answer" : "");
  }
  if (!failed && failing_) base::log(base::LogLevel::info, "{} resolves again", name_);
  failing_ = failed;

  const bool changed = !answer.records.empty() && (!records_ || answer.records != *records_);
  if (changed) records_ = std::make_shared<const Records>(answer.records);
  const base::Duration refresh = hosts_.settings_.refresh;
  timer_.start(records_ ? refresh : std::min(refresh, kUnresolvedRetry));
  if (std::exchange(tried_, true) && !changed) return;
  for (HostSubscriber& subscriber : subscribers_) subscriber.on_host_change();
  if (hosts_.observer_) hosts_.observer_();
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

std::vector<HostMemory> Hosts::remember() const {
  std::vector<HostMemory> memories;
  for (const auto& [key, host] : by_name_) {
    if (host->records()) memories.push_back({key.first, *host->records()});
  }
  return memories;
}

void Hosts::recall(const std::vector<HostMemory>& memories) {
  recalled_.clear();
  for (const auto& [name, records] : memories) {
    recalled_[{name, records.services.empty() ? Query::addresses : Query::services}] =
        std::make_shared<Records>(records);
  }
}

std::shared_ptr<Host> Hosts::find(const std::string& name, Query query) {
  std::string key = base::lower_case(name);
  const auto known = by_name_.find({key, query});
  return known != by_name_.end() ? known->second->shared_from_this()
                                 : std::make_shared<Host>(*this, std::move(key), query);
}

}  // namespace ringway::control
