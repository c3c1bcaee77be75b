// Reading keys from a file or a pipe.
#include "cli/key_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "base/text.h"
#include "config/encoding.h"

namespace ringway::cli {
namespace {

constexpr size_t kMaxMebibytes = 512;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

void require_fit(size_t size, const std::string& name) {
  if (size > kMaxMebibytes << 20) {
    throw std::runtime_error(fmt::format("{}: the keys are past the limit of {} MiB", name, kMaxMebibytes));
  }
}

// 0 for a pipe, which does not tell.
size_t size_of(std::FILE* file) {
  struct stat status{};
  const bool known = file != nullptr && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
  return known ? static_cast<size_t>(status.st_size) : 0;
}

std::string read_all(std::FILE* file, const std::string& name) {
  const size_t expected = size_of(file);
  require_fit(expected, name);
  std::string bytes;
  bytes.reserve(expected);
  std::array<char, 65536> block;
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    const size_t size = std::fread(block.data(), 1, block.size(), file);
    // Before the string grows, as it would to twice the limit.
    require_fit(bytes.size() + size, name);
    bytes.append(block.data(), size);
  }
  if (file == nullptr || std::ferror(file) != 0) {
    throw std::system_error(errno, std::generic_category(), name + ": cannot read the keys");
  }
  return bytes;
}

}  // namespace

KeyFile::KeyFile(const std::string& path) {
  const bool piped = path == "-";
  const std::string name = piped ? "standard input" : path;
  const std::unique_ptr<std::FILE, Closer> file(piped ? nullptr : std::fopen(path.c_str(), "rb"));
  text_ = config::plain_text(read_all(piped ? stdin : file.get(), name));

  std::string_view rest = text_;
  for (size_t line = 1; !rest.empty(); ++line) {
    const std::string_view key = base::trim(base::take_until(rest, '\n'));
    // In another encoding the same letters are other bytes, and so another key.
    if (!config::is_utf8(key) || key.find('\0') != std::string_view::npos) {
      throw std::runtime_error(fmt::format("{}:{}: this key is not UTF-8 text; save the keys as UTF-8", name, line));
    }
    if (!key.empty()) keys_.push_back(key);
  }
}

}  // namespace ringway::cli
