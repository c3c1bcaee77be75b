// Small files to load, and assertions on what loading says.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "config/load.h"

namespace ringway::config {

using Lines = std::vector<std::string>;
using Cases = std::vector<std::pair<std::string, std::string>>;

// The text is the file /etc/rw/r.yaml.
Config loaded(const std::string& text);
// Each as "LINE:COLUMN: cause".
Lines problems(const std::string& text);
// Whether there is exactly one problem, and it holds `part`.
testing::AssertionResult refused(const std::string& text, const std::string& part);

// A valid file of five lines, with more keys in one place. Those at the top level come first.
std::string with_top(const std::string& lines);
std::string with_listener(const std::string& keys);
std::string with_pool(const std::string& keys);
std::string with_listen(const std::string& address);
std::string with_backends(const std::string& items, const std::string& pool_keys = "");

Pool pool_with(const std::string& keys);

std::string repeat(const std::string& text, size_t times);
// `before`, a number and `after`, for each number below `count`.
std::string numbered(const std::string& before, const std::string& after, size_t count);

}  // namespace ringway::config
