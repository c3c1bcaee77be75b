// Replaces the global `new` and `delete`, since malloc's own totals count its caches as in use.
#include "heap.h"

#include <malloc.h>

#include <new>

namespace {
size_t bytes_in_use = 0;
}

size_t ringway::bench::heap_bytes() { return bytes_in_use; }

void* operator new(size_t size) {
  void* block = malloc(size);
  if (!block) throw std::bad_alloc();
  bytes_in_use += malloc_usable_size(block);
  return block;
}

void operator delete(void* block) noexcept {
  bytes_in_use -= malloc_usable_size(block);
  free(block);
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
