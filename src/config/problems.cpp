// Problems as lines that are safe to print.
#include "config/problems.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/encoding.h"

namespace ringway::config {
namespace {

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// Valid UTF-8 too, so that the line can go into JSON.
std::string safe_to_print(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = character_bytes(text);
    if (length == 0) valid += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    valid += text.starts_with(kNoBreakSpace) ? "\\u00a0" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return base::printable(valid);
}

}  // namespace

std::vector<std::string> render(Problems problems, std::string_view file, std::string_view text) {
  std::sort(problems.begin(), problems.end());
  problems.erase(std::unique(problems.begin(), problems.end()), problems.end());

  std::vector<std::string> lines;
  size_t offset = 0;
  size_t line = 1;
  size_t column = 1;
  for (const Problem& problem : problems) {
    for (; offset < std::min(problem.offset, text.size()); ++offset) {
      if (text[offset] == '\n') {
        ++line;
        column = 1;
      } else if (!continues_character(text[offset])) {
        ++column;
      }
    }
    lines.push_back(safe_to_print(fmt::format("{}:{}:{}: {}", file, line, column, problem.cause)));
  }
  return lines;
}

std::string excerpt(std::string_view text) {
  size_t length = 120;
  if (text.size() <= length) return std::string(text);
  while (length > 0 && continues_character(text[length])) --length;
  return std::string(text.substr(0, length)) + "...";
}

std::string quote(std::string_view text) { return fmt::format("\"{}\"", excerpt(text)); }

}  // namespace ringway::config
