// Each thread's stock of freed memory blocks. The block freed last is handed out first, while it is still in the cache.
#pragma once

#include <cstddef>

namespace ringway::base {

// The size of the block that holds `bytes`.
size_t block_size(size_t bytes);
void* take_block(size_t bytes);
void return_block(void* block, size_t bytes);

// What all threads' blocks take up, the spare ones too.
size_t stocked_bytes();
// This thread's.
void free_spare_blocks();

// A base for objects that are made for every request.
struct Stocked {
  static void* operator new(size_t bytes) { return take_block(bytes); }
  static void operator delete(void* block, size_t bytes) { return_block(block, bytes); }
};

}  // namespace ringway::base
