// The syntax of addresses, with advice for the usual ways of getting one wrong.
#include "config/addresses.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxHostBytes = 253;
constexpr std::string_view kUnixPrefix = "unix:";
constexpr const char* kPortAdvice = "a port is a number from 1 to 65535";

struct HostAndPort {
  std::string_view host;
  std::optional<std::string_view> port;
};

HostAndPort split(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == kNowhere || text.ends_with(']')) return {text, std::nullopt};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

std::optional<uint16_t> parse_port(std::optional<std::string_view> text) {
  const auto port = base::parse_integer<uint16_t>(text.value_or(""));
  return port == 0 ? std::nullopt : port;
}

bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, base::is_digit); }

// IPv4, or IPv6 in brackets.
std::optional<base::Ip> parse_ip(std::string_view host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed != (host.find(':') != kNowhere)) return std::nullopt;
  return base::Ip::parse(bracketed ? host.substr(1, host.size() - 2) : host);
}

bool is_label(std::string_view label) {
  return !label.empty() && label.size() <= 63 && std::ranges::all_of(label, [](char c) {
    return base::is_digit(c) || (base::to_lower(c) >= 'a' && base::to_lower(c) <= 'z') || c == '-' || c == '_';
  });
}

bool is_host_name(std::string_view host) {
  if (host.size() - (host.ends_with('.') ? 1 : 0) > kMaxHostBytes) return false;
  std::string_view label;
  do {
    label = base::take_until(host, '.');
    if (!is_label(label)) return false;
  } while (!host.empty());
  return !is_digits(label);  // 10.0.0.256 is a mistyped address, not a name
}

std::string advice_for_url(std::string_view text) {
  const size_t scheme = text.find("://");
  return scheme == kNowhere ? "" : fmt::format("leave out {} and any path", quote(text.substr(0, scheme + 3)));
}

// For a value that should be a host and nothing more.
std::string advice_for_host(const Value& value) {
  const std::string_view text = value.text();
  if (value.is(Node::Kind::list)) return "give one name; an address in square brackets needs quotes";
  if (std::string advice = advice_for_url(text); !advice.empty()) return advice;
  if (text.find('/') != kNowhere) return "leave out the path";
  if (split(text).port) return "leave out the port";
  if (text.size() > kMaxHostBytes) return "a name has at most 253 bytes";
  if (std::ranges::any_of(text, [](unsigned char c) { return c >= 0x80; })) return "write it in ASCII, as in xn--...";
  return "";
}

std::string advice_for(const Value& value) {
  const std::string_view text = value.text();
  if (value.is(Node::Kind::list)) return "give one address; one in square brackets needs quotes";
  if (value.is(Node::Kind::mapping)) return "leave no space after the colon, and quote an address that ends in one";
  if (text.empty()) return "";
  if (std::string advice = advice_for_url(text); !advice.empty()) return advice;
  if ((text.starts_with("dns:") || text.starts_with("srv:")) && text.find('.') != kNowhere) {
    return "to discover backends, put a space after the first colon";
  }
  if (text.starts_with('/') || text.starts_with("./"))
    return fmt::format("write {}", quote(fmt::format("unix:{}", text)));
  if (text.find_first_of(", ") != kNowhere) return "an address has no spaces or commas";

  const auto [host, port] = split(text);
  if (!host.starts_with('[') && host.find(':') != kNowhere) {
    return "an IPv6 address goes in brackets and quotes, as in \"[::1]:8080\"";
  }
  if (is_digits(text) || host.empty()) return "the host is missing";
  if (!parse_ip(host) && !is_host_name(host)) return fmt::format("{} is no IP address or host name", quote(host));
  if (!port) return fmt::format("add the port, as in {}", quote(fmt::format("{}:8080", host)));
  if (!parse_port(port)) return kPortAdvice;
  return "a host name cannot be used here";
}

bool is_unix(const Value& value) { return base::starts_with_ignore_case(value.text(), kUnixPrefix); }

std::optional<base::Endpoint> unix_socket(const Value& value) {
  const std::string_view written = value.text().substr(kUnixPrefix.size());
  if (written.starts_with('@')) return value.reject("abstract sockets are not supported; give the path of a file");
  if (written.empty() || written.ends_with('/') || base::trim(written) != written ||
      base::printable(written) != written) {
    return value.expected("the path of a socket, as in unix:/run/app.sock");
  }
  std::string path = absolute_path(value, written);
  if (path.size() > base::Endpoint::kMaxPathBytes) {
    return value.reject(fmt::format("the path {} has {} bytes, and a socket's may have {}", quote(path), path.size(),
                                    base::Endpoint::kMaxPathBytes));
  }
  return base::Endpoint{.path = std::move(path)};
}

}  // namespace

std::optional<uint16_t> port_number(const Value& value) {
  if (const auto port = parse_port(value.text())) return port;
  return value.expected("a port from 1 to 65535");
}

std::optional<base::Endpoint> listen_address(const Value& value) {
  if (is_unix(value)) return unix_socket(value);
  auto [host, port_text] = is_digits(value.text()) ? HostAndPort{"", value.text()} : split(value.text());
  if (host.empty() || host == "*") host = "0.0.0.0";
  if (base::equals_ignore_case(host, "localhost")) host = "127.0.0.1";
  const auto ip = parse_ip(host);
  const auto port = parse_port(port_text);
  if (ip && port) return base::Endpoint{*ip, *port};
  const bool only_port_is_wrong = ip && port_text;
  return value.expected("IP:PORT or unix:PATH", only_port_is_wrong ? kPortAdvice : advice_for(value));
}

std::optional<Address> backend_address(const Value& value) {
  if (is_unix(value)) {
    const auto socket = unix_socket(value);
    if (!socket) return std::nullopt;
    return Address{.endpoint = *socket};
  }
  const auto [host, port_text] = split(value.text());
  if (const auto port = parse_port(port_text)) {
    if (const auto ip = parse_ip(host)) return Address{.endpoint = {*ip, *port}};
    if (is_host_name(host)) return Address{base::lower_case(host), {.port = *port}};
  }
  return value.expected("HOST:PORT or unix:PATH", advice_for(value));
}

std::optional<base::Endpoint> dns_server(const Value& value) {
  if (const auto ip = base::Ip::parse(value.text())) return base::Endpoint{*ip, 53};
  const auto [host, port_text] = split(value.text());
  const auto ip = parse_ip(host);
  const auto port = parse_port(port_text.value_or("53"));
  if (ip && port) return base::Endpoint{*ip, *port};
  return value.expected("IP or IP:PORT");
}

std::optional<std::string> host_field(const Value& value) {
  const auto [host, port] = split(value.text());
  if ((parse_ip(host) || is_host_name(host)) && (!port || parse_port(port))) return std::string(value.text());
  return value.expected("HOST or HOST:PORT");
}

std::optional<Address> dns_source(const Value& value) {
  const auto [host, port_text] = split(value.text());
  if (parse_ip(host) || is_unix(value)) return value.expected("NAME:PORT", "list a fixed address under \"address\"");
  const auto port = parse_port(port_text);
  if (port && is_host_name(host)) return Address{base::lower_case(host), {.port = *port}};
  return value.expected("NAME:PORT", advice_for(value));
}

std::optional<std::string> srv_source(const Value& value) {
  if (is_host_name(value.text())) return base::lower_case(value.text());
  return value.expected("a name such as _http._tcp.app.internal", advice_for_host(value));
}

std::optional<std::string> host_pattern(const Value& value) {
  std::string_view text = value.text();
  if (const auto ip = text.starts_with('[') ? parse_ip(text) : base::Ip::parse(text)) {
    return ip->is_v4() ? ip->to_string() : fmt::format("[{}]", ip->to_string());
  }
  const std::string_view name = text.substr(text.starts_with("*.") ? 2 : 0);
  if (text.ends_with('.')) text.remove_suffix(1);
  if (is_host_name(name) && text.size() <= kMaxHostBytes) return base::lower_case(text);

  std::string advice = advice_for_host(value);
  if (text == "*") {
    advice = "to match every host, leave the key out";
  } else if (advice.empty() && (name.starts_with('.') || name.find('*') != kNowhere)) {
    advice = "a wildcard is one \"*.\" at the front";
  }
  return value.expected("a host such as example.com or \"*.example.com\"", advice);
}

std::optional<std::string> cookie_domain(const Value& value) {
  if (value.is(Node::Kind::scalar) && value.text().empty()) return "";
  // Browsers ignore a dot at the front, and refuse a cookie with one at the end.
  const std::string_view name = value.text().substr(value.text().starts_with('.') ? 1 : 0);
  if (is_host_name(name) && !name.ends_with('.')) return base::lower_case(name);
  return value.expected("a domain such as example.com, or \"\" for none", advice_for_host(value));
}

std::optional<TrustedProxies> trusted_proxies(const Value& value) {
  TrustedProxies trusted;
  for (const Value& item : value.items().value_or(std::vector<Value>())) {
    if (item.is_word("unix")) {
      trusted.unix_peers = true;
    } else if (const auto network = base::Network::parse(item.text())) {
      trusted.networks.push_back(*network);
    } else {
      item.expected("a network such as 10.0.0.0/8, an IP address or \"unix\"");
    }
  }
  return trusted;
}

}  // namespace ringway::config
