// A list of keys, one a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringway::cli {

// Line ends, a byte order mark, blank lines and the blanks around a key make no difference.
class KeyFile {
 public:
  // "-" is standard input. Throws std::runtime_error if it cannot be read or is not text.
  explicit KeyFile(const std::string& path);
  KeyFile(const KeyFile&) = delete;
  KeyFile& operator=(const KeyFile&) = delete;

  const std::vector<std::string_view>& keys() const { return keys_; }

 private:
  std::string text_;
  std::vector<std::string_view> keys_;
};

}  // namespace ringway::cli
