// Posting to the workers and counting their answers.
#include "control/crew.h"

#include <algorithm>
#include <atomic>

namespace ringway::control {

Crew::Crew(io::Loop& loop, unsigned workers, bool awaits_flows, const proxy::OnSuspect& on_suspect)
    : loop_(loop), commons_(workers, awaits_flows), members_(workers) {
  const auto forward = [&loop, on_suspect](const std::shared_ptr<route::BackendState>& backend, base::Cause cause) {
    loop.post([=] { on_suspect(backend, cause); });
  };
  for (unsigned index = 0; index < workers; ++index) {
    members_[index].worker = std::make_unique<proxy::Worker>(index, commons_, forward);
  }
}

void Crew::apply(std::shared_ptr<const route::Snapshot> snapshot, proxy::Sockets sockets) {
  snapshot_ = std::move(snapshot);
  sockets_ = std::move(sockets);
  ++version_;
  for (Member& member : members_) update(member);
}

void Crew::update(Member& member) {
  if (member.applied != member.sent || member.sent == version_) return;
  member.sent = version_;
  member.worker->apply(snapshot_, sockets_, [this, &member] {
    loop_.post([this, &member] {
      member.applied = member.sent;
      update(member);
      release_waiters();
    });
  });
}

void Crew::when_applied(Done done) {
  waiters_.emplace_back(version_, std::move(done));
  release_waiters();
}

void Crew::release_waiters() {
  const uint64_t applied = std::ranges::min_element(members_, {}, &Member::applied)->applied;
  while (!waiters_.empty() && waiters_.front().first <= applied) {
    const Done done = std::move(waiters_.front().second);
    waiters_.pop_front();
    done();
  }
}

void Crew::ping(Done done) {
  const Done one = after_all(std::move(done));
  for (Member& member : members_) member.worker->ping(one);
}

void Crew::stop(base::Duration limit, Done done) {
  sockets_.clear();
  const Done one = after_all(std::move(done));
  for (Member& member : members_) member.worker->stop(limit, one);
}

void Crew::give_up_flows(std::function<void(proxy::FlowRecords)> done) {
  const auto all = std::make_shared<std::vector<proxy::FlowRecord>>();
  const Done one = after_all([all, done = std::move(done)] { done(all); });
  for (Member& member : members_) {
    member.worker->give_up_flows([&loop = loop_, all, one](const proxy::FlowRecords& flows) {
      loop.post([all, flows] { std::ranges::move(*flows, std::back_inserter(*all)); });
      one();
    });
  }
}

void Crew::resume_flows(const proxy::FlowRecords& flows) {
  for (Member& member : members_) member.worker->resume_flows(flows);
}

Crew::Done Crew::after_all(Done done) {
  return [&loop = loop_, done = std::move(done), left = std::make_shared<std::atomic<size_t>>(members_.size())] {
    if (--*left == 0) loop.post(done);
  };
}

}  // namespace ringway::control
