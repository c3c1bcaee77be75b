// What commands print. Control characters are spelled out, so that no name can steer a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace ringway::cli {

void print_line(std::string_view line);
// On standard error.
void print_problems(const std::vector<std::string>& problems);

// Returns the command's exit status. With `json`, a failure is also printed as {"error": text}.
int reporting_errors(bool json, base::FunctionRef<int()> command);
// Prints the problems of a config file, with `json` as one such error too. Returns the exit status.
int report_problems(bool json, const std::vector<std::string>& problems);

}  // namespace ringway::cli
