#include "io/line_writer.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>

namespace ringway::io {
namespace {

// A thread that lingered would still be freeing and closing while the process exits.
TEST(LineWriter, HasWrittenAndClosedItsFileOnceItIsGone) {
  for (int round = 0; round < 200; ++round) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
    const Fd reader(ends[0]);
    {
      LineWriter writer;
      writer.redirect(Fd(ends[1]));
      writer.write("one\n", 1);
    }
    std::array<char, 8> text{};
    ASSERT_EQ(read(reader.get(), text.data(), text.size()), 4);
    ASSERT_EQ(read(reader.get(), text.data(), text.size()), 0);
  }
}

TEST(LineWriter, DropsWhatWouldTakeItsBacklogPastEightMebibytes) {
  constexpr size_t kMost = size_t{8} * 1024 * 1024;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Fd reader(ends[0]);
  LineWriter writer;
  writer.redirect(Fd(ends[1]));
  writer.write(std::string(kMost - 2, 'x') + "\n", 1);
  writer.write("\n", 1);
  EXPECT_EQ(writer.counts().dropped, 0);
  writer.write("\n", 1);
  EXPECT_EQ(writer.counts().dropped, 1);

  std::array<char, 65536> block{};
  for (size_t total = 0; total < kMost;) {
    const ssize_t size = read(reader.get(), block.data(), block.size());
    ASSERT_GT(size, 0);
    total += static_cast<size_t>(size);
  }
}

}  // namespace
}  // namespace ringway::io
