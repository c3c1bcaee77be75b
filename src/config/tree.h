// A YAML file as a tree with positions, its aliases and merges resolved and its size within bounds.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "config/problems.h"

namespace ringway::config {

struct Node {
  enum class Kind : uint8_t { null, scalar, list, mapping };

  struct Child {
    const Node* key = nullptr;  // a scalar, distinct in its mapping; none in a list
    const Node* value = nullptr;
  };

  Kind kind = Kind::null;
  bool anchored = false;
  uint32_t offset = 0;
  uint32_t line = 0;  // from 1
  std::string text;
  std::string_view double_quoted;  // how a scalar in double quotes is spelled in the file
  std::vector<Child> children;     // an alias shares its anchor's node
};

struct Tree {
  std::deque<Node> nodes;
  const Node* root = nullptr;  // none after a problem that leaves nothing to check
};

// `text` is normalized, and outlives the tree.
Tree parse_tree(std::string_view text, Problems& problems);

}  // namespace ringway::config
