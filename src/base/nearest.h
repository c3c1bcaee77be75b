// Finding the name that a mistyped one was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ringway::base {

// The first of the names closest to `typed`, if it is close enough to suggest. Case is ignored.
// Costs up to the length of `typed` times the total length of the names.
std::optional<std::string_view> nearest(std::string_view typed, std::span<const std::string_view> names);

// 'there is no pool "ap"; did you mean app or api?'. With no near match it lists the first few names.
std::string no_such(std::string_view kind, std::string_view typed, std::span<const std::string_view> names);

}  // namespace ringway::base
