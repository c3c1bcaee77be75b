// The bodies of API requests. Each reader throws a Refusal for anything but exactly its own form.
#pragma once

#include <string>
#include <vector>

#include "config/config.h"

namespace ringway::control {

struct ExplainBody {
  std::vector<std::string> keys;
  size_t successors = 0;
  bool as_text = false;
};

ExplainBody read_explain_body(const std::string& body);
config::State read_state_body(const std::string& body);
// Whether it is forced. The body may be empty.
bool read_reload_body(const std::string& body);

}  // namespace ringway::control
