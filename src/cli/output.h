// What commands print. Control characters are spelled out, so that no name can steer a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringway::cli {

void print_line(std::string_view line);
// On standard error.
void print_problems(const std::vector<std::string>& problems);

}  // namespace ringway::cli
