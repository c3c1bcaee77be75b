// The one way to read a configuration, shared by check, start-up and reload.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"

namespace ringway::config {

struct Loaded {
  std::optional<Config> config;       // present when there is no problem
  std::vector<std::string> problems;  // each "FILE:LINE:COLUMN: cause", in file order, safe to print
};

// Whether to read the files that the configuration names. One loaded without them can place keys, but must not serve.
enum class NamedFiles { read, skip };

// Neither throws nor touches the network.
Loaded load_file(const std::filesystem::path& file, NamedFiles named = NamedFiles::read);
// `file` names the text in problems and anchors its relative paths.
Loaded load_text(const std::string& text, const std::filesystem::path& file, NamedFiles named = NamedFiles::read);

}  // namespace ringway::config
