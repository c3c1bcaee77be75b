// A thread for slow work, so that the control thread is always free to fail over.
#pragma once

#include <thread>
#include <utility>

#include "io/loop.h"

namespace ringway::control {

class Background {
 public:
  // `name` shows in `top`, up to 15 characters.
  Background(io::Loop& home, const char* name);
  // Waits for the work that was given; its results are never delivered unless the home loop runs again.
  ~Background();

  // Runs `work` on the thread, in order, and then passes its result to `done` on the home loop.
  template <class Work, class Done>
  void run(Work work, Done done) {
    loop_.post([this, work = std::move(work), done = std::move(done)]() mutable {
      home_.post([done = std::move(done), result = work()]() mutable { done(std::move(result)); });
    });
  }

 private:
  io::Loop& home_;
  io::Loop loop_;
  std::thread thread_;
};

}  // namespace ringway::control
