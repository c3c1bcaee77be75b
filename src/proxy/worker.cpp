#include "proxy/worker.h"

#include <fmt/core.h>
#include <pthread.h>

#include "proxy/site.h"

namespace ringway::proxy {

Worker::Worker(unsigned index, Commons& commons, OnSuspect on_suspect)
    : site_(std::make_unique<Site>(index, commons, std::move(on_suspect))), thread_(&Site::run, site_.get()) {
  pthread_setname_np(thread_.native_handle(), fmt::format("worker-{}", index).c_str());
}

Worker::~Worker() {
  site_->loop().post([site = site_.get()] { site->shut_down(); });
  thread_.join();
}

void Worker::apply(std::shared_ptr<const route::Snapshot> snapshot, Sockets sockets, std::function<void()> done) {
  site_->loop().post([site = site_.get(), snapshot = std::move(snapshot), sockets = std::move(sockets),
                      done = std::move(done)]() mutable {
    site->apply(*snapshot, std::exchange(sockets, {}));
    // Behind the sockets that are kept for a turn.
    site->loop().post(std::move(done));
  });
}

void Worker::stop(base::Duration limit, std::function<void()> done) {
  site_->loop().post([site = site_.get(), limit, done = std::move(done)] { site->stop(limit, done); });
}

void Worker::give_up_flows(std::function<void(FlowRecords)> done) {
  site_->loop().post([site = site_.get(), done = std::move(done)] {
    // In the next turn, as for Loop::keep_for_a_turn.
    site->loop().post([done, flows = site->give_up_flows()] { done(flows); });
  });
}

void Worker::resume_flows(FlowRecords flows) {
  site_->loop().post([site = site_.get(), flows = std::move(flows)] { site->resume_flows(*flows); });
}

void Worker::ping(std::function<void()> done) { site_->loop().post(std::move(done)); }

}  // namespace ringway::proxy
