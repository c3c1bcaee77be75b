// Counting the program's use of the heap.
#pragma once

#include <cstddef>

namespace ringway::bench {

// What `new` has given out and `delete` has not taken back. For one thread.
size_t heap_bytes();

}  // namespace ringway::bench
