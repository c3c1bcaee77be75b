// Readers of single values: numbers, words, durations, sizes, names, paths and bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "config/value.h"

namespace ringway::config {

// These three report nothing, for readers that take more than one form.
std::optional<double> parse_number(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);
std::optional<double> parse_share(std::string_view text);  // "0.1" or "10%"

std::optional<bool> boolean(const Value& value);

// These three read a value from `least` to `most`.
struct Integer {
  uint32_t least;
  uint32_t most;
  std::optional<uint32_t> operator()(const Value& value) const;
};

struct Number {
  double least;
  double most;
  std::optional<double> operator()(const Value& value) const;
};

struct Size {
  uint32_t least;
  uint32_t most;
  std::optional<uint32_t> operator()(const Value& value) const;
};

std::optional<uint64_t> size_within(const Value& value, uint64_t least, uint64_t most);

// A number above `floor`, up to `most`.
struct NumberAbove {
  double floor;
  double most;
  std::optional<double> operator()(const Value& value) const;
};

// A part of a whole, as 0.5 or 50%.
std::optional<double> share(const Value& value);
std::optional<double> share_or_zero(const Value& value);

// Of text such as 500ms or 1m30s.
std::optional<double> parse_milliseconds(std::string_view text);
std::optional<base::Duration> duration_within(const Value& value, base::Duration least, std::chrono::days most);
std::optional<base::Duration> duration(const Value& value);
std::optional<base::Duration> duration_or_zero(const Value& value);
// Off is zero.
std::optional<base::Duration> duration_or_off(const Value& value);

// The position of `text` among `words`, in any case.
std::optional<size_t> find_word(std::string_view text, std::span<const std::string_view> words);
std::optional<size_t> word_index(const Value& value, std::span<const std::string_view> words);

// A reader of an enumeration. `words` are in the order of its values, and outlive the reader.
template <class Enum>
auto one_of(std::span<const std::string_view> words) {
  return [words](const Value& value) -> std::optional<Enum> {
    const std::optional<size_t> index = word_index(value, words);
    if (!index) return std::nullopt;
    return static_cast<Enum>(*index);
  };
}

// Of a listener, pool or backend.
std::optional<std::string> name(const Value& value);

// Of a header or a cookie, which `what` says.
std::optional<std::string> token(const Value& value, std::string_view what);

// Of a route or a cookie.
std::optional<std::string> url_path(const Value& value);

// `path` made absolute, starting from the directory of the file that `value` is in.
std::string absolute_path(const Value& value, std::string_view path);

// Text in which each \xNN escape is one byte.
std::optional<std::string> bytes(const Value& value);

}  // namespace ringway::config
