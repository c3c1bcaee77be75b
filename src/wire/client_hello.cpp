#include "wire/client_hello.h"

#include "base/text.h"
#include "wire/byte_reader.h"

namespace ringway::wire {
namespace {

constexpr uint32_t kHandshakeRecord = 22;
constexpr uint32_t kClientHello = 1;
constexpr uint32_t kServerNameExtension = 0;
constexpr size_t kRecordHeader = 5;
constexpr size_t kMostBytes = 96 * 1024;

std::string find_name(ByteReader hello) {
  hello.bytes(2 + 32);  // version and random
  hello.sized(1);       // session
  hello.sized(2);       // ciphers
  hello.sized(1);       // compression
  for (ByteReader extensions(hello.sized(2)); !extensions.empty();) {
    const uint32_t type = extensions.number(2);
    ByteReader extension(extensions.sized(2));
    if (type != kServerNameExtension) continue;
    ByteReader names(extension.sized(2));
    const bool is_host_name = names.number(1) == 0;
    const std::string_view name = names.sized(2);
    return is_host_name && name.size() <= 255 ? base::lower_case(name) : "";
  }
  return {};
}

}  // namespace

std::optional<std::string> ClientHello::read(std::string_view input) {
  while (seen_ < input.size()) {
    ByteReader record(input.substr(seen_));
    if (record.number(1) != kHandshakeRecord || seen_ > kMostBytes) return "";
    record.bytes(2);
    const std::string_view fragment = record.sized(2);
    if (record.failed()) break;
    message_ += fragment;
    seen_ += kRecordHeader + fragment.size();

    ByteReader message(message_);
    if (message.number(1) != kClientHello) return "";
    const std::string_view body = message.sized(3);
    if (!message.failed()) return find_name(ByteReader(body));
  }
  return std::nullopt;
}

}  // namespace ringway::wire
