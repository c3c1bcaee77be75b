// Answering scrapes without holding up the control thread. Those that wait together share one rendering.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "control/background.h"
#include "control/ledger.h"
#include "control/metrics.h"

namespace ringway::control {

class Scraper {
 public:
  using Done = std::function<void(const std::string& text)>;

  Scraper(io::Loop& loop, Ledger& ledger, std::function<MetricSources()> gather);

  // The text is gathered after this call, and after the changes before it have been measured, unless that takes long.
  void request(Done done);

 private:
  void begin();
  void render();

  Ledger& ledger_;
  std::function<MetricSources()> gather_;
  std::vector<Done> current_;
  std::vector<Done> waiting_;
  bool busy_ = false;
  uint64_t round_ = 0;
  io::FunctionTimer patience_;
  Background background_;
};

}  // namespace ringway::control
