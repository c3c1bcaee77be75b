#include "http/body_reader.h"

#include <charconv>

#include "base/text.h"
#include "http/head_scanner.h"

namespace ringway::http {
namespace {

constexpr size_t kMaxChunkLine = 4096;
constexpr size_t kMaxTrailerBytes = 16 * 1024;
constexpr size_t kMaxTrailerFields = 64;
constexpr BodyReader::Step kFailed{.failed = true};

BodyReader::Step wait_or_fail(Scan scan, bool at_limit) {
  return scan == Scan::incomplete && !at_limit ? BodyReader::Step{} : kFailed;
}

}  // namespace

BodyReader::Step BodyReader::next(std::string_view input, Fields& trailers) {
  switch (state_) {
    case State::chunk_size: return read_chunk_size(input);
    case State::chunk_end:
      if (!std::string_view("\r\n").starts_with(input.substr(0, 2))) return kFailed;
      if (input.size() < 2) return {};
      state_ = State::chunk_size;
      return {2};
    case State::trailers: return read_trailers(input, trailers);
    default:
      const std::string_view data = input.substr(0, std::min<uint64_t>(input.size(), remaining_));
      skip(data.size());
      trailers.clear();
      return {data.size(), data};
  }
}

void BodyReader::skip(uint64_t bytes) {
  if (state_ == State::until_close) return;
  remaining_ -= bytes;
  if (remaining_ == 0) state_ = state_ == State::chunk_data ? State::chunk_end : State::done;
}

BodyReader::Step BodyReader::read_chunk_size(std::string_view input) {
  HeadScanner scanner(input.substr(0, kMaxChunkLine), Leniency::strict);
  std::string_view line;
  if (const Scan scan = scanner.read_line(line); scan != Scan::complete) {
    return wait_or_fail(scan, input.size() >= kMaxChunkLine);
  }
  uint64_t size = 0;
  const auto [digits_end, error] = std::from_chars(line.begin(), line.end(), size, 16);
  const std::string_view extensions = base::trim({digits_end, line.end()});
  if (error != std::errc{} || size > INT64_MAX || (!extensions.empty() && extensions[0] != ';')) return kFailed;
  remaining_ = size;
  state_ = size == 0 ? State::trailers : State::chunk_data;
  return {scanner.used()};
}

BodyReader::Step BodyReader::read_trailers(std::string_view input, Fields& trailers) {
  HeadScanner scanner(input.substr(0, kMaxTrailerBytes), Leniency::strict);
  const auto is_barred = [](Name id, std::string_view) { return (set_of(id) & kAllowedInTrailers) == 0; };
  if (const Scan scan = scanner.read_fields(kMaxTrailerFields, trailers, is_barred); scan != Scan::complete) {
    return wait_or_fail(scan, input.size() >= kMaxTrailerBytes);
  }
  state_ = State::done;
  return {scanner.used()};
}

}  // namespace ringway::http
