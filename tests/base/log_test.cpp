// The log's backlog.
#include "base/log.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <string>

namespace ringway::base {
namespace {

// Reads up to and including this byte, or the end.
void skip_past(int fd, char last) {
  for (char c = 0; c != last && read(fd, &c, 1) == 1;) continue;
}

TEST(Log, DropsALineOnceItsBacklogIsFull) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const int capacity = fcntl(ends[1], F_SETPIPE_SZ, 1);
  ASSERT_GT(capacity, 0);
  const int original = dup(STDERR_FILENO);
  dup2(ends[1], STDERR_FILENO);
  const uint64_t before = dropped_log_lines();

  // The writer takes this line out of the backlog and is stuck in it.
  write_log(LogLevel::error, std::string(3 * static_cast<size_t>(capacity), 'x'));
  skip_past(ends[0], 'x');
  for (int line = 0; line < 2048; ++line) write_log(LogLevel::error, "waits");
  EXPECT_EQ(dropped_log_lines() - before, 0);
  write_log(LogLevel::error, "!");
  EXPECT_EQ(dropped_log_lines() - before, 1);

  skip_past(ends[0], '!');
  flush_log();
  dup2(original, STDERR_FILENO);
  for (const int fd : {original, ends[0], ends[1]}) close(fd);
}

}  // namespace
}  // namespace ringway::base
