// Pipes through which large transfers pass from socket to socket without being copied.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "io/fd.h"

namespace ringway::io {

class Loop;

struct Pipe {
  static constexpr size_t kCapacity = 1024 * 1024;

  Fd out;
  Fd in;
  size_t held = 0;
};

// Lends a few pipes, which bounds the kernel memory that stalled readers can hold in them.
class PipeStock {
 public:
  // Null when there is none to be had; the caller copies instead.
  std::unique_ptr<Pipe> borrow(const Loop& loop);
  void give_back(std::unique_ptr<Pipe> pipe);

 private:
  std::vector<std::unique_ptr<Pipe>> spare_;
  size_t lent_ = 0;
};

}  // namespace ringway::io
