// The keys under `health`, and which type of check each belongs to.
#include "config/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/addresses.h"
#include "config/mapping.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

using Type = Health::Type;

constexpr std::array<std::string_view, 5> kTypes{"tcp", "http", "grpc", "send_expect", "none"};

std::optional<std::string> request_path(const Value& value) {
  const std::string_view text = value.text();
  if (!text.starts_with('/')) return value.expected("a path that starts with \"/\"");
  if (!std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f' && c != '#'; })) {
    return value.expected("a path in visible ASCII without \"#\"", "percent-encode the rest, as in %20");
  }
  return std::string(text);
}

std::optional<StatusRange> status_range(const Value& value) {
  const auto number = [](std::string_view text) {
    return int{base::parse_integer<uint16_t>(base::trim(text)).value_or(0)};
  };
  const std::string_view text = value.text();
  StatusRange range{number(text), number(text)};
  if (const size_t dash = text.find('-'); dash != std::string_view::npos) {
    range = {number(text.substr(0, dash)), number(text.substr(dash + 1))};
  } else if (text.size() == 3 && base::equals_ignore_case(text.substr(1), "xx")) {
    const int first = number(text.substr(0, 1)) * 100;
    range = {first, first + 99};
  }
  if (range.first >= 100 && range.first <= range.last && range.last <= 599) return range;
  return value.expected("a status from 100 to 599, a range such as 200-299 or a class such as 2xx");
}

std::optional<std::string> expected_bytes(const Value& value) {
  auto result = bytes(value);
  if (result && result->empty()) return value.expected("the text that a healthy backend answers");
  return result;
}

// The check writes the length as a protobuf varint of one byte.
std::optional<std::string> service_name(const Value& value) {
  if (value.text().empty() || value.text().size() > 127) return value.expected("a service name of 1 to 127 bytes");
  return std::string(value.text());
}

void read_keys(Mapping& keys, Health& health) {
  const bool type_is_known = keys.read("type", health.type, one_of<Type>(kTypes)) || !keys.mentions("type");
  // Reads a key that belongs to one type of check or, with no `owner`, to any that runs.
  const auto read = [&](std::optional<Type> owner, std::string_view key, auto& target, const auto& reader) {
    const std::optional<Value> value = keys.find(key);
    if (!value || !type_is_known || (owner ? health.type == owner : health.type != Type::none)) {
      keys.read(key, target, reader);
    } else {
      const auto spell = [](Type type) { return kTypes[static_cast<size_t>(type)]; };
      value->key().reject(fmt::format("\"{}\" has no effect on a check of type {}; {}", key, spell(health.type),
                                      owner ? fmt::format("set \"type: {}\"", spell(*owner)) : "remove it"));
    }
  };
  read({}, "interval", health.interval, duration);
  read({}, "timeout", health.timeout, duration);
  read({}, "rise", health.rise, Integer{1, 1000});
  read({}, "fall", health.fall, Integer{1, 1000});
  read({}, "port", health.port, port_number);
  read(Type::http, "path", health.path, request_path);
  read(Type::http, "host", health.host, host_field);
  read(Type::http, "statuses", health.statuses, list_of(status_range));
  read(Type::grpc, "service", health.service, service_name);
  read(Type::send_expect, "send", health.send, bytes);
  if (health.type == Type::send_expect) {
    keys.require("expect", health.expect, expected_bytes);
  } else {
    read(Type::send_expect, "expect", health.expect, expected_bytes);
  }
}

}  // namespace

std::optional<Health> health_check(const Value& value) {
  if (value.is_word("none")) return Health{.type = Type::none};
  if (value.is(Node::Kind::scalar)) return value.expected("\"none\" or a mapping such as {type: http}");
  return section(read_keys)(value);
}

}  // namespace ringway::config
