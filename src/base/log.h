// The process's log, on standard error. Writing a line never waits for the reader: when it falls behind, the oldest
// lines are dropped. Never pass a key, a cookie or any other text from traffic.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace ringway::base {

enum class LogLevel { debug, info, warning, error };

void set_log_level(LogLevel level);
bool log_enabled(LogLevel level);
void write_log(LogLevel level, std::string_view line);
uint64_t dropped_log_lines();
// Gives queued lines a moment to be written, before the process exits.
void flush_log();

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (log_enabled(level)) write_log(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ringway::base
