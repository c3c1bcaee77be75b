// Reads a binary format. Past the end it gives nothing and remembers that, so a caller checks once.
#pragma once

#include <cstdint>
#include <string_view>

namespace ringway::wire {

class ByteReader {
 public:
  explicit ByteReader(std::string_view input) : rest_(input) {}

  std::string_view bytes(size_t count) {
    failed_ |= count > rest_.size();
    const std::string_view taken = rest_.substr(0, failed_ ? 0 : count);
    rest_.remove_prefix(failed_ ? rest_.size() : count);
    return taken;
  }
  // Big-endian.
  uint32_t number(size_t width) {
    uint32_t value = 0;
    for (const char byte : bytes(width)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }
  // Bytes that follow their count.
  std::string_view sized(size_t width) { return bytes(number(width)); }

  bool empty() const { return rest_.empty(); }
  bool failed() const { return failed_; }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace ringway::wire
