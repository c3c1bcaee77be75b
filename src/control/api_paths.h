// The paths of the admin API, and how names are written in them.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringway::control {

constexpr std::string_view kStatusPath = "/api/v1/status";
constexpr std::string_view kReloadPath = "/api/v1/reload";
constexpr std::string_view kUpgradePath = "/api/v1/upgrade";
constexpr std::string_view kRingPath = "/api/v1/pools/{}/ring";
constexpr std::string_view kHotKeysPath = "/api/v1/pools/{}/hot-keys";
constexpr std::string_view kExplainPath = "/api/v1/pools/{}/explain";
constexpr std::string_view kStatePath = "/api/v1/pools/{}/backends/{}/state";

// The pattern with a name, percent-encoded, in place of each "{}".
std::string fill_path(std::string_view pattern, std::initializer_list<std::string_view> names);

// The names that stand in `path` where the pattern has "{}", or none if it does not fit.
std::optional<std::vector<std::string>> match_path(std::string_view pattern, std::string_view path);

}  // namespace ringway::control
