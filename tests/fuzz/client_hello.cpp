// The ClientHello. Its server name is the same however it is cut into packets and into records.
#include "wire/client_hello.h"

#include "support.h"

namespace ringway::fuzz {
namespace {

std::optional<std::string> read_name(Arrivals arrivals) {
  wire::ClientHello hello;
  std::optional<std::string> name;
  while (!name && arrivals.receive()) name = hello.read(arrivals.view());
  return name;
}

std::string in_records(std::string_view message, size_t most) {
  std::string records;
  for (size_t at = 0; at < message.size(); at += most) {
    const std::string_view fragment = message.substr(at, most);
    records += {22, 3, 1, static_cast<char>(fragment.size() >> 8), static_cast<char>(fragment.size())};
    records += fragment;
  }
  return records;
}

}  // namespace

// The input serves both as the stream and as the message inside it.
void test(std::string_view input) {
  const size_t record_bytes = 1 + take_byte(input);
  read_split(input, read_name);

  const auto name = wire::ClientHello().read(in_records(input, 16384));
  REQUIRE(read_split(in_records(input, record_bytes), read_name) == name);
  if (!name) return;
  REQUIRE(name->size() <= 255 && base::lower_case(input).find(*name) != std::string::npos);
}

}  // namespace ringway::fuzz
