// One value of the file as its readers see it: what it holds, and the way to complain about it.
//
// A reader is a callable from `const Value&` to `std::optional<T>`. It reports whatever makes it return nothing,
// except a word such as "off" or "auto" that asks for the default.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/problems.h"
#include "config/tree.h"

namespace ringway::config {

// What all the values of one file share.
struct Context {
  std::string directory;   // absolute; relative paths start here
  bool open_files = true;  // false: a file that a value names is not opened, and stands for no content
  Problems problems;
};

class Value {
 public:
  // `key` is the nearest key above the node, which names it in problems.
  Value(Context& context, const Node& node, const Node* key = nullptr) : context_(&context), node_(&node), key_(key) {}

  Context& context() const { return *context_; }
  const Node& node() const { return *node_; }
  bool is(Node::Kind kind) const { return node_->kind == kind; }
  // Empty for anything but a scalar.
  std::string_view text() const { return node_->text; }
  bool is_word(std::string_view word) const;
  // Tools that rewrite YAML turn a bare `off` into `false`.
  bool is_off() const { return is_word("off") || is_word("false"); }

  Value child(const Node::Child& child) const;
  // The key that this value stands under, as a value of its own.
  Value key() const { return {*context_, key_ != nullptr ? *key_ : *node_}; }
  // A list's items. A scalar stands for a list of one, and no value for an empty list.
  std::optional<std::vector<Value>> items() const;

  std::nullopt_t reject(std::string_view cause) const;
  // Rejects with "expected WHAT, not ..." and the advice, if any.
  std::nullopt_t expected(std::string_view what, std::string_view advice = {}) const;

 private:
  Context* context_;
  const Node* node_;
  const Node* key_;
};

}  // namespace ringway::config
