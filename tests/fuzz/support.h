// What the fuzz targets share: the entry point, the check, and input that arrives in pieces.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

#define REQUIRE(condition) ringway::fuzz::require(static_cast<bool>(condition), #condition, __FILE__, __LINE__)

namespace ringway::fuzz {

// Each target defines it.
void test(std::string_view input);

inline void require(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
  std::abort();
}

inline uint8_t take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return byte;
}

inline std::string_view take_line(std::string_view& input) { return base::take_until(input, '\n'); }

inline bool is_field_value(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

// Bytes as a socket would deliver them. Those in view fill an allocation, so that ASan sees a read past their end.
class Arrivals {
 public:
  // Pieces have up to `most` bytes. Their sizes follow from the input, so a finding can be replayed.
  Arrivals(std::string_view input, size_t most)
      : coming_(input), most_(most), random_(std::hash<std::string_view>()(input)) {}
  static Arrivals at_once(std::string_view input) { return {input, 0}; }

  // False if nothing is left to come.
  bool receive() {
    if (coming_.empty()) return false;
    random_ = random_ * 6364136223846793005U + 1;
    const std::string_view piece = most_ == 0 ? coming_ : coming_.substr(0, 1 + (random_ >> 33) % most_);
    coming_.remove_prefix(piece.size());
    std::vector<char> joined(view().size() + piece.size());
    std::copy(piece.begin(), piece.end(), std::copy(view().begin(), view().end(), joined.data()));
    held_ = std::move(joined);
    used_ = 0;
    return true;
  }
  std::string_view view() const { return {held_.data() + used_, held_.size() - used_}; }
  void consume(size_t count) {
    REQUIRE(count <= view().size());
    used_ += count;
  }

 private:
  std::string_view coming_;
  size_t most_;
  uint64_t random_;
  std::vector<char> held_;
  size_t used_ = 0;
};

// What `read` makes of the input, which must be the same however it is split.
template <class Read>
auto read_split(std::string_view input, Read read) {
  auto whole = read(Arrivals::at_once(input));
  // Long inputs come in longer pieces, or the copying would be most of the work.
  for (const size_t most : {1 + input.size() / 128, 1 + input.size() / 2})
    REQUIRE(read(Arrivals(input, most)) == whole);
  return whole;
}

}  // namespace ringway::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  ringway::fuzz::test({data, size});
  return 0;
}
