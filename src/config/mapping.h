// Reading mappings and lists. A key exists by being asked for: any other is reported, with the nearest known one.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "config/scalars.h"
#include "config/value.h"

namespace ringway::config {

class Mapping {
 public:
  // No value counts as an empty mapping.
  explicit Mapping(const Value& value) : value_(value) {}

  const Value& value() const { return value_; }

  // `key` must outlive the mapping.
  std::optional<Value> find(std::string_view key);

  // Leaves `target` as it is when the key is absent or refused. Returns the value if it is there and has no problem.
  template <class Target, class Reader>
  std::optional<Value> read(std::string_view key, Target& target, const Reader& reader) {
    const std::optional<Value> value = find(key);
    if (!value) return std::nullopt;
    const size_t problems = value->context().problems.size();
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): only some targets are optional
    if (auto result = reader(*value)) target = std::move(*result);
    return value->context().problems.size() == problems ? value : std::nullopt;
  }

  template <class Target, class Reader>
  std::optional<Value> require(std::string_view key, Target& target, const Reader& reader) {
    if (!find(key)) missing_.push_back(key);
    return read(key, target, reader);
  }

  // Lets keys with this prefix pass unread.
  void ignore(std::string_view prefix) { ignored_prefix_ = prefix; }
  // Whether a key is there, or one that looks like it mistyped. Checks that rest on its default then hold back.
  bool mentions(std::string_view key) const;
  // Reports unknown and missing keys.
  void finish();

 private:
  std::span<const Node::Child> entries() const;
  bool is_unknown(std::string_view key) const;
  void reject_unknown(const Value& value);

  Value value_;
  std::vector<std::string_view> known_;
  std::vector<std::string_view> missing_;
  std::string_view ignored_prefix_;
};

// A reader of a mapping whose keys `fill` asks for. It returns what could be read, even after a problem.
template <class Settings>
auto section(void (*fill)(Mapping&, Settings&)) {
  return [fill](const Value& value) {
    std::optional<Settings> settings(std::in_place);
    Mapping mapping(value);
    fill(mapping, *settings);
    mapping.finish();
    return settings;
  };
}

// Reads a section that is on with `true` too. Returns nothing for `false`.
template <class Settings>
std::optional<Settings> optional_section(void (*fill)(Mapping&, Settings&), const Value& value,
                                         std::string_view example) {
  if (!value.is(Node::Kind::scalar)) return section(fill)(value);
  if (const auto on = parse_boolean(value.text())) return *on ? std::optional(Settings{}) : std::nullopt;
  return value.expected(std::string("true, false or a mapping such as ").append(example));
}

// A reader of a list, which returns nothing if any item is refused.
template <class Reader>
auto list_of(Reader reader, bool may_be_empty = false) {
  using List = std::vector<typename std::invoke_result_t<Reader, const Value&>::value_type>;
  return [=](const Value& value) -> std::optional<List> {
    const auto items = value.items();
    if (!items) return std::nullopt;
    if (items->empty() && !may_be_empty) return value.reject("the list is empty; it needs at least one item");
    List list;
    for (const Value& item : *items) {
      if (auto result = reader(item)) list.push_back(std::move(*result));
    }
    if (list.size() != items->size()) return std::nullopt;
    return list;
  };
}

// The values of a mapping from names to `what`, of which there must be at least one.
std::optional<std::vector<Value>> named_values(const Value& value, std::string_view what);

// "a, b or c".
std::string alternatives(std::span<const std::string_view> words);
// `did you mean "word"?`, or nothing when no word is near.
std::string suggestion(std::string_view typed, std::span<const std::string_view> words);

}  // namespace ringway::config
