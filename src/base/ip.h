// IP addresses and networks.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringway::base {

// An IPv4 or IPv6 address. IPv4-mapped IPv6 is IPv4.
class Ip {
 public:
  using Text = std::array<char, 46>;

  Ip() = default;
  // From 4 or 16 bytes in network order.
  static Ip from_bytes(std::string_view bytes);
  // From an in_addr or an in6_addr.
  template <class Raw>
  static Ip of(const Raw& raw) {
    return from_bytes({reinterpret_cast<const char*>(&raw), sizeof raw});
  }
  static std::optional<Ip> parse(std::string_view text);

  bool is_v4() const;
  bool is_unspecified() const;
  // 4 or 16 bytes in network order.
  std::string_view bytes() const;
  // Always 16, with IPv4 mapped.
  std::string_view v6_bytes() const { return {bytes_.data(), bytes_.size()}; }
  // The address with all but its first `prefix` bits cleared.
  Ip masked(unsigned prefix) const;

  std::string_view format(Text& storage) const;
  std::string to_string() const;

  auto operator<=>(const Ip&) const = default;

 private:
  std::array<char, 16> bytes_{};
};

struct Network {
  Ip first;
  unsigned prefix = 0;

  // "10.0.0.0/8", "fd00::/8" or a single address.
  static std::optional<Network> parse(std::string_view text);
  bool contains(const Ip& ip) const { return ip.is_v4() == first.is_v4() && ip.masked(prefix) == first; }
  bool operator==(const Network&) const = default;
};

}  // namespace ringway::base
