#include "base/buffer.h"

#include <gtest/gtest.h>

#include <random>

namespace ringway::base {
namespace {

TEST(Buffer, BehavesAsAQueueOfBytes) {
  std::mt19937 random(1);
  Buffer buffer;
  std::string model;
  for (int step = 0; step < 2000; ++step) {
    const size_t size = random() % (size_t{1} << (random() % 18));
    if (random() % 2 == 0) {
      const std::string bytes(size, static_cast<char>(step));
      buffer.append(bytes);
      model += bytes;
    } else {
      buffer.consume(size);
      model.erase(0, size);
    }
    ASSERT_TRUE(buffer.view() == model) << step;
    ASSERT_EQ(buffer.empty(), model.empty());
  }
}

}  // namespace
}  // namespace ringway::base
