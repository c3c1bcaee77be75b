#include "base/stock.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <new>
#include <utility>
#include <vector>

#include "base/prefetch.h"

namespace ringway::base {
namespace {

// Sizes double from here. Each is a little over a power of two, so that a frame, a TLS record or a window of HTTP/2
// fits one with its framing.
constexpr size_t kSmallestBlock = 256 + 8;
constexpr size_t kSizes = 10;
// Not doubled like the sizes before it: a stalled reader holds one if a full read joins a short one.
constexpr size_t kLargestShelved = 96 * 1024;
constexpr size_t kUsualHead = 640;
#ifdef RINGWAY_ASAN
constexpr size_t kBytesPerShelf = 0;  // reuse would hide use after free
#else
constexpr size_t kBytesPerShelf = 2 * 1024 * 1024;
#endif

// Changes only when the shelves cannot help, so a steady load leaves its cache line alone.
alignas(64) std::atomic<size_t> total_bytes{0};

void* allocate(size_t size) {
  total_bytes.fetch_add(size, std::memory_order_relaxed);
  return ::operator new(size);
}

void deallocate(void* block, size_t size) {
  total_bytes.fetch_sub(size, std::memory_order_relaxed);
  ::operator delete(block);
}

// Not a list threaded through the blocks: following one would wait for memory that is only going to be overwritten.
using Shelf = std::vector<void*>;

struct Shelves {
  ~Shelves() { empty(); }

  void empty() {
    for (size_t index = 0; index < kSizes; ++index) {
      for (void* block : std::exchange(by_size[index], {}))
        deallocate(block, std::min(kSmallestBlock << index, kLargestShelved));
    }
  }

  std::array<Shelf, kSizes> by_size;
};

thread_local Shelves shelves;

size_t doublings_for(size_t bytes) { return std::bit_width((std::max<size_t>(bytes, 1) - 1) / kSmallestBlock); }

Shelf* shelf_for(size_t size) { return size <= kLargestShelved ? &shelves.by_size[doublings_for(size)] : nullptr; }

}  // namespace

size_t stocked_bytes() { return total_bytes.load(std::memory_order_relaxed); }

void free_spare_blocks() { shelves.empty(); }

size_t block_size(size_t bytes) {
  const size_t size = kSmallestBlock << doublings_for(bytes);
  return bytes <= kLargestShelved ? std::min(size, kLargestShelved) : size;
}

void* take_block(size_t bytes) {
  const size_t size = block_size(bytes);
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->empty()) return allocate(size);
  void* block = shelf->back();
  shelf->pop_back();
  // The next one can arrive during the system call before its use.
  if (!shelf->empty()) prefetch(shelf->back(), std::min(size, kUsualHead));
  return block;
}

void return_block(void* block, size_t bytes) {
  const size_t size = block_size(bytes);
  Shelf* shelf = shelf_for(size);
  if (shelf == nullptr || shelf->size() * size >= kBytesPerShelf) return deallocate(block, size);
  shelf->push_back(block);
}

}  // namespace ringway::base
