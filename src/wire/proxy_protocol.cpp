#include "wire/proxy_protocol.h"

#include <fmt/core.h>

#include <boost/crc.hpp>

#include "base/text.h"
#include "wire/byte_reader.h"

namespace ringway::wire {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kTextSignature = "PROXY ";
constexpr std::string_view kBinarySignature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr size_t kMaxLineBytes = 107;
constexpr size_t kFixedBytes = 16;
constexpr uint32_t kLocal = 0x20;
constexpr uint32_t kProxy = 0x21;
constexpr uint32_t kChecksumType = 3;

ProxyHeader invalid() { return {.invalid = true}; }

bool may_start(std::string_view input, std::string_view signature) {
  return signature.starts_with(input.substr(0, signature.size()));
}

std::optional<base::Endpoint> read_text_endpoint(std::string_view address, std::string_view port, bool v4) {
  const auto ip = base::Ip::parse(address);
  const auto number = base::parse_integer<uint16_t>(port);
  if (!ip || !number || (port.size() > 1 && port[0] == '0')) return std::nullopt;
  if ((address.find(':') == std::string_view::npos) != v4) return std::nullopt;
  return base::Endpoint{*ip, *number};
}

ProxyHeader parse_text(std::string_view input) {
  const size_t end = input.substr(0, kMaxLineBytes).find('\n');
  if (end == std::string_view::npos) return {.invalid = input.size() >= kMaxLineBytes};
  if (input[end - 1] != '\r') return invalid();
  std::string_view rest = input.substr(0, end - 1).substr(kTextSignature.size());
  const std::string_view family = base::take_until(rest, ' ');
  if (family == "UNKNOWN") return {end + 1};
  if (family != "TCP4" && family != "TCP6") return invalid();
  const std::string_view from = base::take_until(rest, ' ');
  const std::string_view to = base::take_until(rest, ' ');
  const auto source = read_text_endpoint(from, base::take_until(rest, ' '), family == "TCP4");
  const auto destination = read_text_endpoint(to, rest, family == "TCP4");
  return source && destination ? ProxyHeader{end + 1, false, base::Ends{*source, *destination}} : invalid();
}

// The checksum is of the header with its own four bytes cleared.
bool checksum_holds(std::string_view header, std::string_view checksum) {
  std::string cleared(header);
  cleared.replace(static_cast<size_t>(checksum.data() - header.data()), checksum.size(), checksum.size(), '\0');
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(cleared.data(), cleared.size());
  return checksum.size() == 4 && crc32c.checksum() == ByteReader(checksum).number(4);
}

bool extensions_hold(std::string_view header, ByteReader extensions) {
  while (!extensions.empty()) {
    const uint32_t type = extensions.number(1);
    const std::string_view value = extensions.sized(2);
    if (type == kChecksumType && !extensions.failed()) return checksum_holds(header, value);
  }
  return !extensions.failed();
}

ProxyHeader parse_binary(std::string_view input) {
  if (input.size() < kFixedBytes) return {};
  ByteReader reader(input.substr(kBinarySignature.size()));
  const uint32_t command = reader.number(1);
  const uint32_t kind = reader.number(1);
  const uint32_t family = kind >> 4;
  if ((command != kLocal && command != kProxy) || family > 3 || (kind & 15) > 2) return invalid();
  const std::string_view rest = reader.sized(2);
  if (reader.failed()) return {};
  ProxyHeader header{kFixedBytes + rest.size()};
  if (command == kLocal || (family != 1 && family != 2) || (kind & 15) == 0) return header;

  ByteReader block(rest);
  const std::string_view from = block.bytes(family == 1 ? 4 : 16);
  const std::string_view to = block.bytes(family == 1 ? 4 : 16);
  const auto from_port = static_cast<uint16_t>(block.number(2));
  const auto to_port = static_cast<uint16_t>(block.number(2));
  if (block.failed() || !extensions_hold(input.substr(0, header.size), block)) return invalid();
  header.ends = {{base::Ip::from_bytes(from), from_port}, {base::Ip::from_bytes(to), to_port}};
  return header;
}

// Both addresses of a header are of one family, so IPv4 beside IPv6 is mapped.
std::string text_of(const base::Ip& ip, bool v4) { return (ip.is_v4() && !v4 ? "::ffff:" : "") + ip.to_string(); }

std::string bytes_of(const base::Ip& ip, bool v4) { return std::string(v4 ? ip.bytes() : ip.v6_bytes()); }

std::string two_bytes(size_t number) { return {static_cast<char>(number >> 8), static_cast<char>(number)}; }

}  // namespace

ProxyHeader parse_proxy_header(std::string_view input) {
  if (may_start(input, kTextSignature)) return parse_text(input);
  return may_start(input, kBinarySignature) ? parse_binary(input) : invalid();
}

std::string make_proxy_header(config::ProxyProtocol version, const std::optional<base::Ends>& ends) {
  const bool text = version == config::ProxyProtocol::v1;
  if (!ends) return text ? "PROXY UNKNOWN\r\n" : std::string(kBinarySignature).append("\x20\0\0\0"sv);
  const auto& [from, to] = *ends;
  const bool v4 = from.ip.is_v4() && to.ip.is_v4();
  if (text) {
    return fmt::format("PROXY TCP{} {} {} {} {}\r\n", v4 ? 4 : 6, text_of(from.ip, v4), text_of(to.ip, v4), from.port,
                       to.port);
  }
  const std::string block = bytes_of(from.ip, v4) + bytes_of(to.ip, v4) + two_bytes(from.port) + two_bytes(to.port);
  return std::string(kBinarySignature) + (v4 ? "\x21\x11" : "\x21\x21") + two_bytes(block.size()) + block;
}

}  // namespace ringway::wire
