// Appends lines to a file or pipe on a thread of its own. Whoever gives it lines never waits: those that cannot be
// written, or that find too many waiting, are dropped and counted.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "base/clock.h"
#include "io/fd.h"

namespace ringway::io {

// Any thread may call it.
class LineWriter {
 public:
  struct Counts {
    uint64_t written = 0;
    uint64_t dropped = 0;
  };

  // For appending; an empty path is standard output. Throws std::system_error.
  static Fd open(const std::string& path);

  LineWriter();
  LineWriter(const LineWriter&) = delete;
  // Gives the waiting lines a second.
  ~LineWriter();

  // Lines that are not yet written go here from now on. An empty Fd closes the file once they are.
  void redirect(Fd file);
  // Whole lines.
  void write(std::string lines, uint64_t count);
  Counts counts() const;

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace ringway::io
