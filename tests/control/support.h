// What the control tests share: small configurations, a scratch directory and a loop that runs until something holds.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>

#include "control/blueprint.h"
#include "io/loop.h"
#include "io/timer.h"

namespace ringway::control {

using namespace std::chrono_literals;

inline base::Endpoint loopback(uint16_t port) { return {*base::Ip::parse("127.0.0.1"), port}; }

// The pool "app" with a backend for each letter, and no checks, so that nothing is ever dialed.
inline config::Pool pool_of(std::string_view letters) {
  config::Pool pool{.name = "app"};
  pool.health.type = config::Health::Type::none;
  pool.ring.vnodes = 64;
  for (const char letter : letters) pool.backends.push_back({std::string(1, letter), {.endpoint = loopback(letter)}});
  return pool;
}

// Whether the condition came to hold within the limit.
inline bool run_until(io::Loop& loop, const std::function<bool()>& condition, base::Duration limit = 20s) {
  const base::Time deadline = base::Clock::now() + limit;
  io::FunctionTimer poll(loop, [&] { loop.stop(); });
  while (!condition() && base::Clock::now() < deadline) {
    poll.start(1ms);
    loop.run();
  }
  return condition();
}

class Scratch {
 public:
  Scratch() {
    std::string name = testing::TempDir() + "ringway-test-XXXXXX";
    root_ = mkdtemp(name.data());
  }
  ~Scratch() { std::filesystem::remove_all(root_); }

  std::filesystem::path operator/(std::string_view name) const { return root_ / name; }
  void write(std::string_view name, std::string_view text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

 private:
  std::filesystem::path root_;
};

}  // namespace ringway::control
