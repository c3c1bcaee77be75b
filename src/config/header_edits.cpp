// Which headers may be set or removed, and to what. No edit can change how a message is framed.
#include "config/header_edits.h"

#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "base/text.h"
#include "config/addresses.h"
#include "config/bounds.h"
#include "config/mapping.h"
#include "config/scalars.h"
#include "http/fields.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 7> kReserved{
    "Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive", "Proxy-Connection", "TE", "Upgrade"};

// The edits as the file has them. Each of `set` stands under its header's name.
struct Written {
  std::vector<Value> set;
  std::vector<Value> remove;
};

// The line that names each header, by the name in lower case.
using Seen = std::unordered_map<std::string, uint32_t>;

std::optional<std::vector<Value>> values_to_set(const Value& value) {
  if (value.is(Node::Kind::scalar) || value.is(Node::Kind::list))
    return value.expected("a mapping such as {X-Env: prod}");
  std::vector<Value> values;
  values.reserve(value.node().children.size());
  for (const Node::Child& entry : value.node().children) values.push_back(value.child(entry));
  return values;
}

void read_keys(Mapping& keys, Written& written) {
  keys.read("set", written.set, values_to_set);
  keys.read("remove", written.remove, [](const Value& value) { return value.items(); });
}

std::optional<std::string> header_name(const Value& value, bool may_be_host, Seen& seen) {
  auto text = token(value, "header");
  if (!text) return std::nullopt;
  if (find_word(*text, kReserved)) {
    return value.reject(
        fmt::format("{} cannot be edited: Ringway writes it to frame messages and manage connections", *text));
  }
  if (value.is_word("host") && !may_be_host) return value.reject("Host can only be set, and only on requests");
  const auto [first, fresh] = seen.emplace(base::lower_case(*text), value.node().line);
  if (!fresh) {
    return value.reject(
        fmt::format("duplicate header {}; it is already edited on line {}", quote(*text), first->second));
  }
  return text;
}

// The value may be a credential, so problems do not repeat it.
std::optional<std::string> header_value(const Value& value) {
  if (!value.is(Node::Kind::scalar)) return value.expected("text", "put the value in quotes");
  const std::string_view text = base::trim(value.text());
  if (text.size() > kMaxHeaderValueBytes) return value.reject("a header's value may have 8 KiB at most");
  if (base::printable(text) != text) {
    return value.reject(text.ends_with('\n') ? "a header's value cannot end in a line break; start a block with \">-\""
                                             : "a header's value cannot hold control characters");
  }
  return std::string(text);
}

std::optional<HeaderEdits> header_edits(const Value& value, bool on_requests) {
  const Written written = *section(read_keys)(value);
  if (const size_t count = written.set.size() + written.remove.size(); count > kMaxHeaderEdits) {
    return value.reject(fmt::format("there may be {} edits, and this has {}", kMaxHeaderEdits, count));
  }
  HeaderEdits edits;
  Seen seen;
  for (const Value& item : written.set) {
    auto header = header_name(item.key(), on_requests, seen);
    if (!header) continue;
    auto text = item.key().is_word("host") ? host_field(item) : header_value(item);
    if (text) edits.set.emplace_back(std::move(*header), std::move(*text));
  }
  for (const Value& item : written.remove) {
    if (auto header = header_name(item, /*may_be_host=*/false, seen)) edits.remove.push_back(std::move(*header));
  }
  return edits;
}

std::optional<std::string> own_header_name(const Value& value) {
  auto text = token(value, "header");
  if (!text || http::classify(*text) == http::Name::other) return text;
  return value.reject(fmt::format("Ringway acts on {} already; choose another name", *text));
}

void read_preference(Mapping& keys, PreferenceHeader& header) {
  keys.read("name", header.name, own_header_name);
  keys.read("successors", header.successors, Integer{0, kMaxListedSuccessors});
}

}  // namespace

std::optional<PreferenceHeader> preference_header(const Value& value) {
  return optional_section(read_preference, value, "{successors: 2}");
}

std::optional<HeaderEdits> request_edits(const Value& value) { return header_edits(value, /*on_requests=*/true); }

std::optional<HeaderEdits> response_edits(const Value& value) { return header_edits(value, /*on_requests=*/false); }

}  // namespace ringway::config
