// A queue of bytes that is the size of one pointer and holds memory only while it holds bytes.
#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace ringway::base {

class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    clear();
    block_ = std::exchange(other.block_, nullptr);
    return *this;
  }
  ~Buffer() { clear(); }

  bool empty() const { return block_ == nullptr; }
  size_t size() const { return empty() ? 0 : block_->end - block_->begin; }
  std::string_view view() const { return empty() ? std::string_view() : std::string_view(at(block_->begin), size()); }

  // Adds `count` bytes, which the caller fills in.
  char* extend(size_t count) {
    if (empty() || block_->size - block_->end < count) grow(count);
    return at(std::exchange(block_->end, block_->end + count));
  }
  void append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }
  void consume(size_t count) {
    if (count >= size()) return clear();
    block_->begin += count;
  }
  void clear() {
    if (!empty()) release();
  }

 private:
  // The bytes follow it. Offsets count from its own start.
  struct Block {
    size_t size;
    size_t begin;
    size_t end;
  };

  char* at(size_t offset) const { return reinterpret_cast<char*>(block_) + offset; }
  void grow(size_t count);
  void release();

  Block* block_ = nullptr;
};

}  // namespace ringway::base
