// Answering scrapes and other large reads without holding up the control thread. Those that wait together for the same
// thing share one rendering.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "control/background.h"
#include "control/controller.h"
#include "io/timer.h"

namespace ringway::control {

class Scraper {
 public:
  using Render = std::function<std::string()>;  // runs in the background
  using Gather = std::function<Render()>;       // runs on the control thread, so it is quick
  using Done = std::function<void(const std::string& text)>;

  Scraper(io::Loop& loop, Controller& controller, const char* thread_name);

  // The text is gathered after this call, and after the changes before it have been measured, unless that takes long.
  // Requests with the same `subject` ask for the same text.
  void request(const std::string& subject, Gather gather, Done done);

 private:
  struct Order {
    Gather gather;
    std::vector<Done> waiters;
  };

  void begin();
  void render();

  Controller& controller_;
  std::map<std::string, Order> current_;
  std::map<std::string, Order> waiting_;
  uint64_t round_ = 0;
  io::FunctionTimer patience_;
  Background background_;
};

}  // namespace ringway::control
