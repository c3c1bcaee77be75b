// Blocks of one size on pages of their own. When many go at once, the pages return to the system, which the allocator's
// cannot: other things lie between its blocks. For one thread.
#pragma once

#include <boost/intrusive/list.hpp>
#include <cstddef>

namespace ringway::base {

class Slabs {
 public:
  explicit Slabs(size_t block_bytes) : block_bytes_(block_bytes) {}
  Slabs(const Slabs&) = delete;
  ~Slabs();

  void* take();
  void give_back(void* block);

 private:
  // Its blocks follow it.
  struct alignas(64) Slab : boost::intrusive::list_base_hook<> {
    void* freed = nullptr;  // each holds the address of the next
    size_t used = 0;
    bool was_full = false;
  };

  bool is_full(const Slab& slab) const;

  size_t block_bytes_;
  boost::intrusive::list<Slab> with_room_;
};

// A base for a final class whose objects come and go in great numbers, each on one thread.
template <class Object>
struct OnSlabs {
  static void* operator new(size_t /*bytes*/) { return slabs().take(); }
  static void operator delete(void* block) { slabs().give_back(block); }

 private:
  friend Object;
  OnSlabs() = default;

  static Slabs& slabs() {
    thread_local Slabs own(sizeof(Object));
    return own;
  }
};

}  // namespace ringway::base
