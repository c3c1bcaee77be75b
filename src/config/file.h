// Reading a file that the operator named, without waiting on it or taking in too much.
#pragma once

#include <cstddef>
#include <string>

namespace ringway::config {

struct FileContents {
  std::string bytes;
  std::string error;  // empty on success
};

// Reads a regular file, stopping after `most` bytes.
FileContents read_file(const std::string& path, size_t most);

}  // namespace ringway::config
