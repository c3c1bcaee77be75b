#include "http/parser.h"

#include "http/connection_fields.h"
#include "http/grammar.h"
#include "http/head_scanner.h"

namespace ringway::http {
namespace {

using Coding = ConnectionFields::Coding;

constexpr size_t kVersionSize = 8;

Parsed refuse(int status) { return {.refusal = status}; }

// For a scan that did not complete.
Parsed wait_or_refuse(Scan scan, bool at_limit, int too_large, int malformed) {
  if (scan == Scan::malformed) return refuse(malformed);
  return scan == Scan::too_many_fields || at_limit ? refuse(too_large) : Parsed{};
}

// Returns the status with which to refuse it, or 0.
int read_version(std::string_view text, Message& message) {
  if (text.size() != kVersionSize || !text.starts_with("HTTP/") || !base::is_digit(text[5]) || text[6] != '.' ||
      !base::is_digit(text[7])) {
    return 400;
  }
  message.version = text[7] == '0' ? Version::http10 : Version::http11;
  return text[5] == '1' ? 0 : 505;
}

bool read_absolute_form(Request& request) {
  std::string_view rest = request.target;
  const std::string_view scheme = base::take_until(rest, ':');
  if (!base::equals_ignore_case(scheme, "http") && !base::equals_ignore_case(scheme, "https")) return false;
  if (!rest.starts_with("//")) return false;
  rest.remove_prefix(2);
  request.authority = rest.substr(0, rest.find_first_of("/?"));
  request.target = rest.substr(request.authority.size());
  if (request.target.empty() && request.method == "OPTIONS") {
    request.target = "*";
  } else if (!request.target.starts_with('/')) {
    request.target = request.storage.assign("/").append(request.target);
  }
  return is_valid_authority(request.authority);
}

int read_request_line(std::string_view line, Request& request) {
  request.authority = {};
  request.method = {line.begin(), std::ranges::find_if_not(line, [](char c) { return kTokenChars.has(c); })};
  line.remove_prefix(request.method.size());
  if (request.method.empty() || !line.starts_with(' ')) return 400;
  line.remove_prefix(1);
  const auto ends_target = [](auto c) { return (c <= ' ') | (c == '#'); };
  request.target = {line.begin(), find_byte(line.begin(), line.end(), ends_target)};
  line.remove_prefix(request.target.size());
  if (request.target.empty() || !line.starts_with(' ')) return 400;
  if (const int refusal = read_version(line.substr(1), request)) return refusal;
  if (request.method == "CONNECT") return 405;
  if (request.target[0] == '/' || (request.target == "*" && request.method == "OPTIONS")) return 0;
  return read_absolute_form(request) ? 0 : 400;
}

bool read_status_line(std::string_view line, Response& response) {
  constexpr size_t kCodeEnd = kVersionSize + 4;
  if (line.size() < kCodeEnd || line[kVersionSize] != ' ') return false;
  if (line.size() > kCodeEnd && line[kCodeEnd] != ' ') return false;
  response.status = base::parse_integer<int>(line.substr(kVersionSize + 1, 3)).value_or(0);
  response.reason = line.substr(std::min(line.size(), kCodeEnd + 1));
  return read_version(line.substr(0, kVersionSize), response) == 0 && response.status >= 100;
}

// A tunnel that spoke HTTP would carry requests past every check made here.
bool offers_http(std::string_view protocols) {
  bool found = false;
  for_each_element(protocols, [&](std::string_view protocol) {
    const std::string_view name = base::trim(base::take_until(protocol, '/'));
    for (const std::string_view http : {"h2c", "h2", "http", "tls"}) found |= base::equals_ignore_case(name, http);
  });
  return found;
}

Scan read_fields(HeadScanner& scanner, const Limits& limits, ConnectionFields& found, Fields& fields) {
  const auto take = [&](Name id, std::string_view value) { return found.take(id, value); };
  const Scan scan = scanner.read_fields(limits.head_fields, fields, take);
  if (scan == Scan::complete) found.remove_named(fields);
  return scan;
}

BodyReader frame(const ConnectionFields& found, Message& message) {
  message.length = found.length;
  if (found.coding() == Coding::chunked) {
    message.body = Body::streamed;
    return BodyReader::chunked();
  }
  message.body = found.length.value_or(0) > 0 ? Body::sized : Body::none;
  return message.body == Body::sized ? BodyReader::sized(*found.length) : BodyReader();
}

}  // namespace

[[gnu::flatten]] Parsed parse_request(std::string_view input, const Limits& limits, Request& request) {
  const bool at_limit = input.size() >= limits.head_bytes;
  HeadScanner scanner(input.substr(0, limits.head_bytes), Leniency::strict);
  std::string_view line;
  if (const Scan scan = scanner.read_line(line); scan != Scan::complete) {
    return wait_or_refuse(scan, at_limit, 414, 400);
  }
  if (const int refusal = read_request_line(line, request)) return refuse(refusal);
  ConnectionFields found;
  if (const Scan scan = read_fields(scanner, limits, found, request.fields); scan != Scan::complete) {
    return wait_or_refuse(scan, at_limit, 431, 400);
  }

  if (found.malformed || found.ambiguous(request.version) || found.coding() == Coding::invalid) return refuse(400);
  if (found.coding() == Coding::unsupported) return refuse(501);
  if (found.hosts == 0 ? request.version == Version::http11 : found.hosts > 1 || !is_valid_authority(found.host)) {
    return refuse(400);
  }
  if (request.authority.empty()) request.authority = found.host;
  request.accepts_trailers = found.accepts_trailers;

  const BodyReader body = frame(found, request);
  const bool upgrading = found.upgrade_option && request.version == Version::http11 && request.body == Body::none &&
                         !offers_http(found.upgrade);
  request.upgrade = upgrading ? found.upgrade : std::string_view();
  return {scanner.used(), 0, found.persistent(request.version), body};
}

[[gnu::flatten]] Parsed parse_response(std::string_view input, const Limits& limits, bool answers_head,
                                       Response& response) {
  HeadScanner scanner(input.substr(0, limits.head_bytes), Leniency::backend);
  std::string_view line;
  ConnectionFields found;
  Scan scan = scanner.read_line(line);
  if (scan == Scan::complete) {
    scan = read_status_line(line, response) ? read_fields(scanner, limits, found, response.fields) : Scan::malformed;
  }
  if (scan != Scan::complete) return wait_or_refuse(scan, input.size() >= limits.head_bytes, 502, 502);

  if (found.malformed || found.ambiguous(response.version)) return refuse(502);
  response.upgrade = response.status == 101 ? found.upgrade : std::string_view();
  Parsed parsed{scanner.used(), 0, found.persistent(response.version), frame(found, response)};

  if (answers_head || response.status < 200 || response.status == 204 || response.status == 304) {
    if (response.status < 200 || response.status == 204) response.length.reset();
    response.body = Body::none;
    parsed.body = BodyReader();
  } else if (found.coding() == Coding::none && !found.length) {
    response.body = Body::streamed;
    parsed.body = BodyReader::until_close();
    parsed.persistent = false;
  } else if (found.coding() != Coding::none && found.coding() != Coding::chunked) {
    return refuse(502);
  }
  return parsed;
}

}  // namespace ringway::http
