#include "base/buffer.h"

#include <algorithm>
#include <new>

#include "base/stock.h"
#include "base/text.h"

namespace ringway::base {

void Buffer::grow(size_t count) {
  constexpr size_t kSmallest = 1024;  // a usual head with a small body, without growing twice
  const std::string_view held = view();
  // Leaving room in proportion to what is copied keeps appending linear.
  const size_t size = block_size(std::max(kSmallest, sizeof(Block) + held.size() + std::max(count, held.size() / 2)));
  auto* larger = new (take_block(size)) Block{size, sizeof(Block), sizeof(Block) + held.size()};
  put(reinterpret_cast<char*>(larger + 1), held);
  clear();
  block_ = larger;
}

void Buffer::release() {
  return_block(block_, block_->size);
  block_ = nullptr;
}

}  // namespace ringway::base
