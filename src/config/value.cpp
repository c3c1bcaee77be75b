// Walking the tree, and wording problems with the key that they concern.
#include "config/value.h"

#include <fmt/core.h>

#include "base/text.h"

namespace ringway::config {
namespace {

std::string describe(const Node& node) {
  switch (node.kind) {
    case Node::Kind::scalar: return quote(node.text);
    case Node::Kind::list: return "a list";
    case Node::Kind::mapping: return "a mapping";
    case Node::Kind::null: break;
  }
  return "an empty value";
}

}  // namespace

bool Value::is_word(std::string_view word) const { return base::equals_ignore_case(text(), word); }

Value Value::child(const Node::Child& child) const {
  return {*context_, *child.value, child.key != nullptr ? child.key : key_};
}

std::optional<std::vector<Value>> Value::items() const {
  if (is(Node::Kind::mapping)) return expected("a list", "start each item with \"- \"");
  if (is(Node::Kind::scalar)) return std::vector{*this};
  std::vector<Value> all;
  all.reserve(node_->children.size());
  for (const Node::Child& item : node_->children) all.push_back(child(item));
  return all;
}

std::nullopt_t Value::reject(std::string_view cause) const {
  context_->problems.push_back(
      {node_->offset, key_ != nullptr ? fmt::format("{}: {}", excerpt(key_->text), cause) : std::string(cause)});
  return std::nullopt;
}

std::nullopt_t Value::expected(std::string_view what, std::string_view advice) const {
  return reject(fmt::format("expected {}, not {}{}{}", what, describe(*node_), advice.empty() ? "" : "; ", advice));
}

}  // namespace ringway::config
