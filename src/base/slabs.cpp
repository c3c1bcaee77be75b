#include "base/slabs.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

namespace ringway::base {
namespace {

// Also its alignment, by which a block finds it.
constexpr size_t kSlabBytes = 64 * 1024;
#ifdef RINGWAY_ASAN
constexpr bool kOneByOne = true;  // reuse would hide use after free
#else
constexpr bool kOneByOne = false;
#endif

void* map_slab() {
  void* mapped = mmap(nullptr, 2 * kSlabBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  // The higher of the two places, so that it adjoins the one before and the kernel keeps them as one mapping.
  const size_t before = kSlabBytes - reinterpret_cast<uintptr_t>(mapped) % kSlabBytes;
  char* slab = static_cast<char*>(mapped) + before;
  munmap(mapped, before);
  if (before < kSlabBytes) munmap(slab + kSlabBytes, kSlabBytes - before);
  return slab;
}

void release(void* slab) { munmap(slab, kSlabBytes); }

}  // namespace

Slabs::~Slabs() {
  with_room_.remove_and_dispose_if([](const Slab& slab) { return slab.used == 0; }, release);
}

bool Slabs::is_full(const Slab& slab) const { return sizeof(Slab) + (slab.used + 1) * block_bytes_ > kSlabBytes; }

void* Slabs::take() {
  if (kOneByOne) return ::operator new(block_bytes_);
  if (with_room_.empty()) with_room_.push_front(*new (map_slab()) Slab);
  Slab& slab = with_room_.front();
  void* block = slab.freed != nullptr ? std::exchange(slab.freed, *static_cast<void**>(slab.freed))
                                      : reinterpret_cast<char*>(&slab + 1) + slab.used * block_bytes_;
  ++slab.used;
  if (is_full(slab)) with_room_.pop_front();
  return block;
}

void Slabs::give_back(void* block) {
  if (kOneByOne) return ::operator delete(block);
  Slab& slab = *reinterpret_cast<Slab*>(static_cast<char*>(block) - reinterpret_cast<uintptr_t>(block) % kSlabBytes);
  if (is_full(slab)) {
    slab.was_full = true;
    with_room_.push_front(slab);
  }
  *static_cast<void**>(block) = std::exchange(slab.freed, block);
  // An only one stays, or a few connections that come and go would cost system calls each time.
  if (--slab.used > 0 || (with_room_.size() == 1 && !slab.was_full)) return;
  with_room_.erase_and_dispose(with_room_.iterator_to(slab), release);
}

}  // namespace ringway::base
