// Waiting for the ledger, then rendering in the background.
#include "control/scraper.h"

namespace ringway::control {
namespace {

// After this a scrape shows the pools as they were last measured: behind, but consistent.
constexpr base::Duration kPatience = std::chrono::seconds(2);

}  // namespace

Scraper::Scraper(io::Loop& loop, Controller& controller, const char* thread_name)
    : controller_(controller), patience_(loop, [this] { render(); }), background_(loop, thread_name) {}

void Scraper::request(const std::string& subject, Gather gather, Done done) {
  Order& order = waiting_[subject];
  order.gather = std::move(gather);
  order.waiters.push_back(std::move(done));
  if (current_.empty()) begin();
}

void Scraper::begin() {
  current_ = std::exchange(waiting_, {});
  patience_.start(kPatience);
  // Once every worker has turned, whatever a client has already seen is counted.
  controller_.crew().ping([this, round = round_] {
    controller_.ledger().when_settled([this, round] {
      if (round == round_) render();
    });
  });
}

void Scraper::render() {
  ++round_;
  patience_.cancel();
  for (const auto& [subject, order] : current_) {
    background_.run(order.gather(), [this, finished = subject](const std::string& text) {
      for (const Done& done : current_.at(finished).waiters) done(text);
      current_.erase(finished);
      if (current_.empty() && !waiting_.empty()) begin();
    });
  }
}

}  // namespace ringway::control
