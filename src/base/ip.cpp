#include "base/ip.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.h"

namespace ringway::base {
namespace {

constexpr std::string_view kMappedPrefix("\0\0\0\0\0\0\0\0\0\0\xFF\xFF", 12);

// A byte in decimal, with the dot after it.
struct Octet {
  std::array<char, 4> text;
  uint8_t size;
};

constexpr auto kOctets = [] {
  std::array<Octet, 256> all{};
  for (int value = 0; value < 256; ++value) {
    Octet& octet = all[value];
    for (const int unit : {100, 10, 1}) {
      if (value >= unit || unit == 1) octet.text[octet.size++] = static_cast<char>('0' + value / unit % 10);
    }
    octet.text[octet.size++] = '.';
  }
  return all;
}();

}  // namespace

Ip Ip::from_bytes(std::string_view bytes) {
  Ip ip;
  put(ip.bytes_.data(), kMappedPrefix);
  put(ip.bytes_.end() - bytes.size(), bytes);
  return ip;
}

std::optional<Ip> Ip::parse(std::string_view text) {
  Text terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return std::nullopt;
  put(terminated.data(), text);
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, terminated.data(), bytes.data()) == 1) return from_bytes({bytes.data(), 4});
  if (inet_pton(AF_INET6, terminated.data(), bytes.data()) == 1) return from_bytes({bytes.data(), 16});
  return std::nullopt;
}

bool Ip::is_v4() const { return v6_bytes().starts_with(kMappedPrefix); }

bool Ip::is_unspecified() const { return bytes().find_first_not_of('\0') == std::string_view::npos; }

std::string_view Ip::bytes() const { return v6_bytes().substr(is_v4() ? kMappedPrefix.size() : 0); }

Ip Ip::masked(unsigned prefix) const {
  const unsigned kept = prefix + (is_v4() ? 96 : 0);
  Ip result = *this;
  if (kept >= 128) return result;
  result.bytes_[kept / 8] = static_cast<char>(bytes_[kept / 8] & (0xFF00 >> (kept % 8)));
  std::fill(result.bytes_.begin() + kept / 8 + 1, result.bytes_.end(), 0);
  return result;
}

std::string_view Ip::format(Text& storage) const {
  if (!is_v4()) return inet_ntop(AF_INET6, bytes_.data(), storage.data(), sizeof storage);
  // This runs for every request, and inet_ntop goes through sprintf.
  char* end = storage.data();
  for (const char byte : bytes()) {
    const Octet& octet = kOctets[static_cast<unsigned char>(byte)];
    put(end, {octet.text.data(), octet.text.size()});
    end += octet.size;
  }
  return {storage.data(), end - 1};
}

std::string Ip::to_string() const {
  Text storage;
  return std::string(format(storage));
}

std::optional<Network> Network::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string_view address = text.substr(0, slash);
  const std::optional<Ip> ip = Ip::parse(address);
  if (!ip) return std::nullopt;
  const unsigned bits = ip->is_v4() ? 32 : 128;
  if (slash == std::string_view::npos) return Network{*ip, bits};

  // The prefix of ::ffff:10.0.0.0/104 counts the 96 bits that map it.
  const unsigned mapping = ip->is_v4() && address.find(':') != std::string_view::npos ? 96 : 0;
  const auto prefix = parse_integer<unsigned>(text.substr(slash + 1));
  if (!prefix || *prefix < mapping || *prefix - mapping > bits) return std::nullopt;
  return Network{ip->masked(*prefix - mapping), *prefix - mapping};
}

}  // namespace ringway::base
