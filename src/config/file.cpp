// Reading regular files, and only those.
#include "config/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

namespace ringway::config {
namespace {

FileContents system_failure() { return {.error = std::generic_category().message(errno)}; }

}  // namespace

FileContents read_file(const std::string& path, size_t most) {
  // Without O_NONBLOCK, opening a FIFO waits for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) return system_failure();
  const auto close = [](const int* open) { ::close(*open); };
  const std::unique_ptr<const int, decltype(close)> closer(&descriptor, close);

  struct stat status = {};
  if (::fstat(descriptor, &status) != 0) return system_failure();
  if (S_ISDIR(status.st_mode)) return {.error = "it is a directory"};
  if (!S_ISREG(status.st_mode)) return {.error = "it is not a regular file"};

  FileContents contents;
  std::array<char, 16384> block;
  while (contents.bytes.size() < most) {
    const ssize_t count = ::read(descriptor, block.data(), std::min(block.size(), most - contents.bytes.size()));
    if (count < 0) return system_failure();
    if (count == 0) break;
    contents.bytes.append(block.data(), count);
  }
  return contents;
}

}  // namespace ringway::config
