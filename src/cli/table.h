// Rows printed in aligned columns.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace ringway::cli {

enum class Colour { red, yellow, green };

// A column of numbers is aligned to the right. Colour shows only on a terminal, and not when NO_COLOR is set.
class Table {
 public:
  explicit Table(std::vector<std::string> headers);

  // Has a cell for each header; missing ones are empty.
  void add(std::vector<std::string> row);
  void colour_last_row(size_t column, Colour colour);
  void print() const;

 private:
  struct Cell {
    std::string text;
    size_t width = 0;
    std::optional<Colour> colour;
  };
  struct Column {
    size_t width = 0;
    bool numeric = true;
  };

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;  // the headers first
};

}  // namespace ringway::cli
