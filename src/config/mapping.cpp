// Looking keys up, and reporting those that are unknown or missing.
#include "config/mapping.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/nearest.h"

namespace ringway::config {

std::span<const Node::Child> Mapping::entries() const {
  if (!value_.is(Node::Kind::mapping)) return {};
  return value_.node().children;
}

std::optional<Value> Mapping::find(std::string_view key) {
  if (std::ranges::count(known_, key) == 0) known_.push_back(key);
  for (const Node::Child& entry : entries()) {
    if (entry.key->text == key) return value_.child(entry);
  }
  return std::nullopt;
}

bool Mapping::mentions(std::string_view key) const {
  return std::ranges::any_of(entries(), [&](const Node::Child& entry) {
    return entry.key->text == key || (is_unknown(entry.key->text) && base::nearest(entry.key->text, {&key, 1}));
  });
}

bool Mapping::is_unknown(std::string_view key) const {
  return std::ranges::count(known_, key) == 0 && (ignored_prefix_.empty() || !key.starts_with(ignored_prefix_));
}

void Mapping::finish() {
  if (value_.is(Node::Kind::scalar) || value_.is(Node::Kind::list)) {
    value_.expected(fmt::format("a mapping of keys ({})", alternatives(known_)));
    return;
  }
  for (const Node::Child& entry : entries()) {
    if (is_unknown(entry.key->text)) reject_unknown(value_.child(entry));
  }
  for (const std::string_view key : missing_) {
    if (!mentions(key)) value_.reject(fmt::format("the key \"{}\" is missing", key));
  }
}

void Mapping::reject_unknown(const Value& value) {
  const std::string_view key = value.key().text();
  std::string advice = suggestion(key, known_);
  const size_t colon = key.find(':');
  if (colon != std::string_view::npos && !is_unknown(key.substr(0, colon))) {
    advice = "put a space after the colon";
  } else if (advice.empty() && value.node().anchored && !ignored_prefix_.empty()) {
    advice = fmt::format("a key that only holds anchors must start with \"{}\"", ignored_prefix_);
  } else if (advice.empty()) {
    advice = "expected " + alternatives(known_);
  }
  value.key().reject(fmt::format("unknown key {}; {}", quote(key), advice));
}

std::optional<std::vector<Value>> named_values(const Value& value, std::string_view what) {
  if (value.is(Node::Kind::scalar) || value.is(Node::Kind::list)) {
    return value.expected(fmt::format("a mapping from each {}'s name to its settings", what));
  }
  if (value.node().children.empty()) return value.reject(fmt::format("at least one {} is needed", what));
  std::vector<Value> values;
  values.reserve(value.node().children.size());
  for (const Node::Child& entry : value.node().children) values.push_back(value.child(entry));
  return values;
}

std::string alternatives(std::span<const std::string_view> words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
    text += words[i];
  }
  return text;
}

std::string suggestion(std::string_view typed, std::span<const std::string_view> words) {
  const auto word = base::nearest(typed, words);
  return word ? fmt::format("did you mean {}?", quote(*word)) : "";
}

}  // namespace ringway::config
