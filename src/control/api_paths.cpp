// Putting names into paths and taking them out.
#include "control/api_paths.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "http/uri.h"

namespace ringway::control {
namespace {

constexpr std::string_view kSlot = "{}";

std::string encode(std::string_view name) {
  std::string text;
  for (const char c : name) {
    const bool plain = base::is_digit(c) || (base::to_lower(c) >= 'a' && base::to_lower(c) <= 'z') || c == '-';
    text += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return text;
}

// As a value in a query, except that "+" and "&" stand for themselves.
std::string decode(std::string_view segment) {
  std::string query = "name=";
  for (const char c : segment) query += c == '+' || c == '&' ? encode({&c, 1}) : std::string(1, c);
  std::string name;
  http::append_query_value(query, "name", name);
  return name;
}

}  // namespace

std::string fill_path(std::string_view pattern, std::initializer_list<std::string_view> names) {
  std::string path(pattern);
  for (const std::string_view name : names) path.replace(path.find(kSlot), kSlot.size(), encode(name));
  return path;
}

std::optional<std::vector<std::string>> match_path(std::string_view pattern, std::string_view path) {
  if (std::ranges::count(pattern, '/') != std::ranges::count(path, '/')) return std::nullopt;
  std::vector<std::string> names;
  while (!pattern.empty() || !path.empty()) {
    const std::string_view wanted = base::take_until(pattern, '/');
    const std::string_view segment = base::take_until(path, '/');
    if (wanted == kSlot) {
      names.push_back(decode(segment));
    } else if (wanted != segment) {
      return std::nullopt;
    }
  }
  return names;
}

}  // namespace ringway::control
