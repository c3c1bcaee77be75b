// The syntax of key sources: KIND or KIND:NAME, joined with "+".
#include "config/keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/labels.h"
#include "config/mapping.h"
#include "config/scalars.h"
#include "http/grammar.h"

namespace ringway::config {
namespace {

using Kind = KeyPart::Kind;

bool takes_name(Kind kind) { return kind == Kind::cookie || kind == Kind::header || kind == Kind::query; }

bool is_valid_name(Kind kind, std::string_view text) {
  if (kind != Kind::query) return http::kTokenChars.has_all(text);
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f' && c != '&' && c != '=' && c != '#'; });
}

std::optional<KeyPart> key_part(const Value& value, std::string_view text) {
  const bool has_colon = text.find(':') != std::string_view::npos;
  const std::string_view word = base::trim(base::take_until(text, ':'));
  const std::string_view part_name = base::trim(text);
  const std::optional<size_t> index = find_word(word, kKeyKinds);
  if (!index) {
    const std::string advice = suggestion(word, kKeyKinds);
    return value.reject(fmt::format("unknown key source {}; {}", quote(word),
                                    advice.empty() ? "expected " + alternatives(kKeyKinds) : advice));
  }
  const auto kind = static_cast<Kind>(*index);
  if (!takes_name(kind) && has_colon) return value.reject(fmt::format("{} takes no name", word));
  if (takes_name(kind) && part_name.empty()) return value.reject(fmt::format("{0} needs a name, as in {0}:NAME", word));
  if (!is_valid_name(kind, part_name)) {
    return value.reject(fmt::format("{} is not a valid {} name", quote(part_name), kKeyKinds[*index]));
  }
  return KeyPart{kind, kind == Kind::header ? base::lower_case(part_name) : std::string(part_name)};
}

}  // namespace

std::optional<KeySource> key_source(const Value& value) {
  std::string_view rest = base::trim(value.text());
  if (rest.empty() || rest.ends_with('+')) {
    return value.expected("a key source such as client_ip, cookie:NAME or host+path",
                          value.is(Node::Kind::mapping) ? "leave no space after the colon" : "");
  }
  KeySource source;
  while (!rest.empty()) {
    auto part = key_part(value, base::take_until(rest, '+'));
    if (!part) return std::nullopt;
    source.push_back(std::move(*part));
  }
  if (source.size() > 1 && std::ranges::count(source, Kind::random, &KeyPart::kind) > 0) {
    return value.reject("joined with random, every key is random; to fall back on it, list it as a source of its own");
  }
  return source;
}

}  // namespace ringway::config
