#include "route/pins.h"

#include <sodium.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/endian/buffers.hpp>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "base/text.h"
#include "http/grammar.h"

namespace ringway::route {
namespace {

constexpr uint8_t kVersion = 1;
constexpr int kBase64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
// Enough for the longest domain and path that a browser takes.
constexpr size_t kMaxBytes = 2100;

enum Flag : uint8_t { kBound = 1, kSecure = 2, kHttpOnly = 4, kPartitioned = 8, kSameSiteUnit = 16 };

// "DOMAIN;PATH" follows it, and then the tag.
struct Header {
  uint8_t version;
  uint8_t flags;
  boost::endian::little_uint64_buf_t backend;
  boost::endian::little_uint32_buf_t expires;
};
using Tag = boost::endian::little_uint64_buf_t;

template <class Plain>
std::string_view bytes_of(const Plain& plain) {
  return {reinterpret_cast<const char*>(&plain), sizeof plain};
}

template <class Plain>
Plain read_at(const char* bytes) {
  Plain plain;
  std::memcpy(&plain, bytes, sizeof plain);
  return plain;
}

const unsigned char* unsigned_data(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

uint8_t flags_of(const PinScope& scope, bool bound) {
  const int same_site = scope.same_site ? static_cast<int>(*scope.same_site) + 1 : 0;
  return static_cast<uint8_t>((bound ? kBound : 0) | (scope.secure ? kSecure : 0) | (scope.http_only ? kHttpOnly : 0) |
                              (scope.partitioned ? kPartitioned : 0) | same_site * kSameSiteUnit);
}

PinScope scope_of(const Header& header, std::string_view domain, std::string_view path) {
  PinScope scope{std::string(domain), std::string(path), header.expires.value()};
  if (const int same_site = header.flags / kSameSiteUnit % 4) {
    scope.same_site = static_cast<config::SameSite>(same_site - 1);
  }
  scope.secure = (header.flags & kSecure) != 0;
  scope.http_only = (header.flags & kHttpOnly) != 0;
  scope.partitioned = (header.flags & kPartitioned) != 0;
  return scope;
}

}  // namespace

Pins::Pins(const config::Pool& pool) {
  [[maybe_unused]] static const int initialised = sodium_init();
  for (const std::string& text : pool.pin.secrets) {
    Secret& secret = secrets_.emplace_back();
    crypto_generichash(secret.data(), secret.size(), unsigned_data(text), text.size(), nullptr, 0);
    for (ring::Index index = 0; index < pool.backends.size(); ++index) {
      backends_.emplace(mac(secret, {}, pool.backends[index].name), index);
    }
  }
}

uint64_t Pins::mac(const Secret& secret, std::string_view first, std::string_view second) {
  boost::container::small_vector<unsigned char, 256> input(2 + first.size() + second.size(),
                                                           boost::container::default_init);
  boost::endian::store_little_u16(input.data(), static_cast<uint16_t>(first.size()));
  base::put(base::put(reinterpret_cast<char*>(input.data() + 2), first), second);
  std::array<unsigned char, crypto_shorthash_siphash24_BYTES> digest{};
  crypto_shorthash_siphash24(digest.data(), input.data(), input.size(), secret.data());
  return boost::endian::load_little_u64(digest.data());
}

std::string Pins::seal(std::string_view backend, std::string_view key, const PinScope& scope) const {
  Header header{kVersion, flags_of(scope, !key.empty())};
  header.backend = mac(secrets_.front(), {}, backend);
  header.expires = scope.expires;
  std::string bytes(bytes_of(header));
  bytes.append(scope.domain).append(";").append(scope.path);
  bytes += bytes_of(Tag(mac(secrets_.front(), bytes, key)));

  std::string text(sodium_base64_encoded_len(bytes.size(), kBase64), '\0');
  sodium_bin2base64(text.data(), text.size(), unsigned_data(bytes), bytes.size(), kBase64);
  text.pop_back();
  return text;
}

std::optional<Pins::Opened> Pins::open(std::string_view value, std::string_view key, int64_t now,
                                       PinScope* scope) const {
  std::array<char, kMaxBytes> bytes;
  size_t size = 0;
  // libsodium 1.0.18 would read any byte above 0x7F as "_".
  if (!http::kTokenChars.has_all(value)) return std::nullopt;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), value.data(), value.size(),
                        nullptr, &size, nullptr, kBase64) != 0 ||
      size < sizeof(Header) + sizeof(Tag)) {
    return std::nullopt;
  }
  const std::string_view signed_part(bytes.data(), size - sizeof(Tag));
  const auto header = read_at<Header>(bytes.data());
  const bool bound = (header.flags & kBound) != 0;
  if (header.version != kVersion || (header.expires.value() != 0 && header.expires.value() <= now)) return std::nullopt;
  if (bound && key.empty()) return std::nullopt;

  const uint64_t tag = read_at<Tag>(signed_part.end()).value();
  const auto signer = std::ranges::find_if(
      secrets_, [&](const Secret& secret) { return mac(secret, signed_part, bound ? key : "") == tag; });
  if (signer == secrets_.end()) return std::nullopt;

  // Without a secret anybody can make a pin, and these two go back out in a header.
  std::string_view path = signed_part.substr(sizeof(Header));
  if (http::find_control(path.begin(), path.end()) != path.end()) return std::nullopt;
  const std::string_view domain = base::take_until(path, ';');
  if (path.find(';') != std::string_view::npos) return std::nullopt;
  if (scope != nullptr) *scope = scope_of(header, domain, path);

  const auto backend = backends_.find(header.backend.value());
  return Opened{backend == backends_.end() ? ring::kNobody : backend->second, bound, signer != secrets_.begin()};
}

}  // namespace ringway::route
