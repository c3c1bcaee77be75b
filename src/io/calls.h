// The two calls that carry most traffic. The C library's own wrappers are cancellation points, which in a program with
// threads costs two atomic operations each, and no thread here is ever cancelled.
#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>

#include <span>
#include <string_view>

#include "io/fd.h"

namespace ringway::io {

inline ssize_t receive_from(const Fd& fd, std::span<char> space) {
  return syscall(SYS_recvfrom, fd.get(), space.data(), space.size(), 0, nullptr, nullptr);
}

inline ssize_t send_to(const Fd& fd, std::string_view bytes, int flags) {
  return syscall(SYS_sendto, fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | flags, nullptr, 0);
}

}  // namespace ringway::io
