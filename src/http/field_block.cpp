#include "http/field_block.h"

#include <array>
#include <cstring>

#include "http/grammar.h"

namespace ringway::http {
namespace {

using Sizes = std::array<uint32_t, 2>;

bool is_valid_target(const Request& request) {
  const std::string_view target = request.target;
  if (target == "*") return request.method == "OPTIONS";
  return target.starts_with('/') &&
         std::ranges::none_of(target, [](unsigned char c) { return c <= ' ' || c == '#' || c == 0x7F; });
}

void start(Message& message) {
  message.fields.clear();
  message.version = Version::http2;
  message.length.reset();
  message.upgrade = {};
}

Body body_of(const Message& message, bool ended) {
  if (ended) return Body::none;
  return message.length.value_or(0) > 0 ? Body::sized : Body::streamed;
}

}  // namespace

void FieldBlock::add(std::string_view name, std::string_view value, const Limits& limits) {
  bytes_ += static_cast<uint32_t>(name.size() + value.size() + 4);
  // A cookie's crumbs become one field.
  too_large_ = too_large_ || bytes_ > limits.head_bytes ||
               (!name.starts_with(':') && name != "cookie" && ++count_ > limits.head_fields);
  if (too_large_) return;
  const Sizes sizes{static_cast<uint32_t>(name.size()), static_cast<uint32_t>(value.size())};
  char* at = buffer_.extend(sizeof sizes + name.size() + value.size());
  std::memcpy(at, sizes.data(), sizeof sizes);
  base::put(base::put(at + sizeof sizes, name), value);
}

template <class Visit>
void FieldBlock::for_each(Visit visit) const {
  for (std::string_view rest = buffer_.view(); !rest.empty();) {
    Sizes sizes{};
    std::memcpy(sizes.data(), rest.data(), sizeof sizes);
    visit(rest.substr(sizeof sizes, sizes[0]), rest.substr(sizeof sizes + sizes[0], sizes[1]));
    rest.remove_prefix(sizeof sizes + sizes[0] + sizes[1]);
  }
}

bool FieldBlock::read(Request& request, bool ended) const {
  start(request);
  request.method = request.target = request.authority = {};
  request.accepts_trailers = false;
  std::string& cookies = request.storage;
  cookies.clear();
  bool hosts_agree = true;
  for_each([&](std::string_view name, std::string_view value) {
    if (name.starts_with(':')) {
      if (name == ":method") request.method = value;
      if (name == ":path") request.target = value;
      if (name == ":authority") request.authority = value;
      return;
    }
    switch (const Name id = classify(name)) {
      case Name::host:
        if (request.authority.empty()) request.authority = value;
        hosts_agree &= base::equals_ignore_case(request.authority, value);
        break;
      case Name::content_length: request.length = base::parse_integer<uint64_t>(value); break;
      case Name::te: request.accepts_trailers = true; break;
      case Name::cookie: cookies.append(cookies.empty() ? "" : "; ").append(value); break;
      default: request.fields.add(id, name, value);
    }
  });
  if (!cookies.empty()) request.fields.add(Name::cookie, "cookie", cookies);
  request.body = body_of(request, ended || request.length == 0);
  return hosts_agree && is_valid_authority(request.authority) && !request.method.empty() &&
         kTokenChars.has_all(request.method) && (request.method == "CONNECT" || is_valid_target(request));
}

void FieldBlock::read(Response& response, bool ended, bool answers_head) const {
  start(response);
  for_each([&](std::string_view name, std::string_view value) {
    const Name id = classify(name);
    if (name == ":status") {
      response.status = base::parse_integer<int>(value).value_or(0);
    } else if (id == Name::content_length) {
      response.length = base::parse_integer<uint64_t>(value);
    } else if (id != Name::te && id != Name::host) {
      response.fields.add(id, name, value);
    }
  });
  response.reason = reason_phrase(response.status);
  const bool forbids_length = response.status < 200 || response.status == 204;
  if (forbids_length) response.length.reset();
  response.body = body_of(response, ended || answers_head || forbids_length || response.status == 304);
  // HTTP/1 needs to be told that there is no body, and must not be told two things.
  if (ended && !answers_head && !forbids_length && response.status != 304) response.length = 0;
  if (response.body == Body::streamed) response.length.reset();
}

void FieldBlock::read_trailers(Fields& trailers) const {
  trailers.clear();
  for_each([&](std::string_view name, std::string_view value) { trailers.add(name, value); });
  trailers.remove(~kAllowedInTrailers);
}

}  // namespace ringway::http
