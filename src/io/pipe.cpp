#include "io/pipe.h"

#include <fcntl.h>

#include <array>

#include "io/loop.h"

namespace ringway::io {

std::unique_ptr<Pipe> PipeStock::borrow(const Loop& loop) {
  constexpr size_t kMostLent = 16;
  if (lent_ == kMostLent) return nullptr;
  std::unique_ptr<Pipe> pipe;
  if (spare_.empty()) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return nullptr;
    pipe = std::make_unique<Pipe>(Pipe{Fd(ends[0]), Fd(ends[1])});
    if (loop.is_reserved(pipe->in)) return nullptr;
    // If the user's allowance is used up, the pipe keeps its smaller size and still works.
    fcntl(ends[0], F_SETPIPE_SZ, Pipe::kCapacity);
  } else {
    pipe = std::move(spare_.back());
    spare_.pop_back();
  }
  ++lent_;
  return pipe;
}

void PipeStock::give_back(std::unique_ptr<Pipe> pipe) {
  --lent_;
  // Leftover bytes must never reach another connection.
  if (pipe->held == 0) spare_.push_back(std::move(pipe));
}

}  // namespace ringway::io
