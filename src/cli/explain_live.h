// Asking the running proxy where keys go. Both functions throw std::runtime_error.
#pragma once

#include "cli/explain.h"

namespace ringway::cli {

std::string only_live_pool(const std::string& config_file);

void explain_live(const ExplainOptions& options, const std::string& pool, std::span<const std::string_view> keys,
                  control::ExplanationSink sink);

}  // namespace ringway::cli
