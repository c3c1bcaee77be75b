#include "base/stock.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <utility>

namespace ringway::base {
namespace {

constexpr size_t kSmallestBlock = 256;
constexpr size_t kSizes = 10;  // up to 128 KiB
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kBytesPerShelf = 0;  // reuse would hide use after free
#else
constexpr size_t kBytesPerShelf = 2 * 1024 * 1024;
#endif

struct FreeBlock {
  FreeBlock* next;
};

struct Shelf {
  FreeBlock* top = nullptr;
  size_t bytes = 0;

  ~Shelf() {
    while (top != nullptr) ::operator delete(std::exchange(top, top->next));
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
  if (shelf == nullptr || shelf->top == nullptr) return ::operator new(size);
  shelf->bytes -= size;
  return std::exchange(shelf->top, shelf->top->next);
}

void return_block(void* block, size_t bytes) {
  const size_t size = block_size(bytes);
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->bytes + size > kBytesPerShelf) return ::operator delete(block);
  shelf->bytes += size;
  shelf->top = new (block) FreeBlock{shelf->top};
}

}  // namespace ringway::base
