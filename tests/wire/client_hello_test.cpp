#include "wire/client_hello.h"

#include <gtest/gtest.h>

namespace ringway::wire {
namespace {

using namespace std::string_literals;

// Records of this size in all, which begin a hello of 1 MiB, and then the first byte of another.
std::string unfinished_hello(size_t size) {
  std::string input = "\x16\x03\x01\x00\x04\x01\x10\x00\x00"s;
  while (input.size() < size) {
    const size_t fragment = std::min<size_t>(size - input.size() - 5, 16000);
    input += "\x16\x03\x01"s + static_cast<char>(fragment >> 8) + static_cast<char>(fragment);
    input.append(fragment, '\0');
  }
  return input + '\x16';
}

TEST(ClientHello, IsAwaitedFor96KiB) {
  EXPECT_EQ(ClientHello().read(unfinished_hello(96 * 1024)), std::nullopt);
  EXPECT_EQ(ClientHello().read(unfinished_hello(96 * 1024 + 1)), "");
}

}  // namespace
}  // namespace ringway::wire
