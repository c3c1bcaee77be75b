#include "base/stock.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <vector>

namespace ringway::base {
namespace {

constexpr size_t kSmallestBlock = 256;
constexpr size_t kSizes = 10;  // up to 128 KiB
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kBytesPerShelf = 0;  // reuse would hide use after free
#else
constexpr size_t kBytesPerShelf = 2 * 1024 * 1024;
#endif

// Not a list threaded through the blocks: following one would wait for memory that is only going to be overwritten.
struct Shelf {
  std::vector<void*> blocks;

  ~Shelf() {
    for (void* block : blocks) ::operator delete(block);
  }
};

Shelf* shelf_for(size_t size) {
  thread_local std::array<Shelf, kSizes> shelves;
  const auto index = static_cast<size_t>(std::countr_zero(size / kSmallestBlock));
  return index < kSizes ? &shelves[index] : nullptr;
}

}  // namespace

size_t block_size(size_t bytes) { return std::bit_ceil(std::max(bytes, kSmallestBlock)); }

void* take_block(size_t bytes) {
  const size_t size = block_size(bytes);
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->blocks.empty()) return ::operator new(size);
  void* block = shelf->blocks.back();
  shelf->blocks.pop_back();
  return block;
}

void return_block(void* block, size_t bytes) {
  const size_t size = block_size(bytes);
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->blocks.size() * size >= kBytesPerShelf) return ::operator delete(block);
  shelf->blocks.push_back(block);
}

}  // namespace ringway::base
