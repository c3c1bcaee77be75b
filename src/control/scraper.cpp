// Waiting for the ledger, then rendering in the background.
#include "control/scraper.h"

namespace ringway::control {
namespace {

// After this a scrape shows the pools as they were last measured: behind, but consistent.
constexpr base::Duration kPatience = std::chrono::seconds(2);

}  // namespace

Scraper::Scraper(io::Loop& loop, Ledger& ledger, std::function<MetricSources()> gather)
    : ledger_(ledger),
      gather_(std::move(gather)),
      patience_(loop, [this] { render(); }),
      background_(loop, "ringway-scrape") {}

void Scraper::request(Done done) {
  waiting_.push_back(std::move(done));
  if (!busy_) begin();
}

void Scraper::begin() {
  busy_ = true;
  current_ = std::exchange(waiting_, {});
  patience_.start(kPatience);
  ledger_.when_settled([this, round = round_] {
    if (round == round_) render();
  });
}

void Scraper::render() {
  ++round_;
  patience_.cancel();
  background_.run([sources = gather_()] { return render_metrics(sources); },
                  [this](const std::string& text) {
                    for (const Done& done : std::exchange(current_, {})) done(text);
                    busy_ = false;
                    if (!waiting_.empty()) begin();
                  });
}

}  // namespace ringway::control
