// Measuring cells and padding them.
#include "cli/table.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/text.h"

namespace ringway::cli {
namespace {

constexpr std::array<int, 3> kColourCodes{31, 33, 32};  // in the order of Colour

size_t display_width(const std::string& text) {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(utf8);
  size_t width = 0;
  for (const wchar_t c : boost::locale::conv::utf_to_utf<wchar_t>(text)) width += std::abs(::wcwidth(c));
  ::uselocale(previous);
  return width;
}

// "12", "+0.5%", "1,000", or a blank or dash that stands for one. Not an address.
bool is_number(std::string_view text) {
  return text.find_first_not_of("0123456789.,%+-<") == std::string_view::npos && std::ranges::count(text, '.') <= 1;
}

bool wants_colour() {
  const char* refusal = ::secure_getenv("NO_COLOR");
  return ::isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0');
}

}  // namespace

Table::Table(std::vector<std::string> headers) : columns_(headers.size()) { add(std::move(headers)); }

void Table::add(std::vector<std::string> row) {
  row.resize(columns_.size());
  const bool is_header = rows_.empty();
  std::vector<Cell>& cells = rows_.emplace_back();
  for (size_t i = 0; i < row.size(); ++i) {
    Cell& cell = cells.emplace_back(Cell{base::printable(row[i])});
    cell.width = display_width(cell.text);
    columns_[i].width = std::max(columns_[i].width, cell.width);
    columns_[i].numeric &= is_header || is_number(cell.text);
  }
}

void Table::colour_last_row(size_t column, Colour colour) { rows_.back().at(column).colour = colour; }

void Table::print() const {
  const bool coloured = wants_colour();
  for (const std::vector<Cell>& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const Cell& cell = row[i];
      const size_t padding = columns_[i].width - cell.width;
      const size_t left = columns_[i].numeric ? padding : 0;
      line.append(left, ' ');
      line += coloured && cell.colour
                  ? fmt::format("\x1b[{}m{}\x1b[0m", kColourCodes[static_cast<size_t>(*cell.colour)], cell.text)
                  : cell.text;
      line.append(padding - left + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace ringway::cli
