#include "proxy/access_log.h"

#include <fmt/chrono.h>

#include "base/text.h"
#include "io/loop.h"
#include "proxy/log_line.h"

namespace ringway::proxy {
namespace {

constexpr size_t kBatchBytes = 96 * 1024;
constexpr base::Duration kBatchDelay{100};

void put_hex(uint64_t number, char* out) {
  for (int digit = 15; digit >= 0; --digit, number >>= 4) out[digit] = "0123456789abcdef"[number & 15];
}

std::string_view find_id(const http::Request& request) {
  const http::Field* field = request.fields.find(http::Name::x_request_id);
  return field != nullptr ? field->value.substr(0, 128) : "";
}

}  // namespace

void AccessLog::configure(const route::Snapshot& snapshot) {
  if (snapshot.access_log != writer_) flush();
  writer_ = snapshot.access_log;
  format_ = snapshot.access_format;
}

std::unique_ptr<Access> AccessLog::describe(const config::Listener& listener, const std::optional<base::Ip>& client,
                                            const http::Request* request) {
  auto access = std::make_unique<Access>();
  access->format = format_;
  access->began = loop().now();
  LogLine line(format_, access->arrival);
  const std::string_view id = request != nullptr ? find_id(*request) : "";
  if (id.empty()) make_id(*access);
  id.empty() ? line.word("id", access->id()) : line.traffic("id", id);
  line.name("listener", listener.name);
  base::Ip::Text text;
  if (client) line.word("client", client->format(text));
  if (request != nullptr) {
    line.traffic("method", request->method);
    line.traffic("host", request->authority);
    // Never the query, which may hold credentials.
    line.traffic("path", request->path());
  }
  return access;
}

void AccessLog::make_id(Access& access) {
  put_hex(id_prefix_, access.own_id.data());
  put_hex(++ids_made_, access.own_id.data() + 16);
  access.has_own_id = true;
}

void AccessLog::end(const Access& access, const Outcome& outcome) {
  if (!writer_) return;
  LogLine line(access.format, batch_);
  line.begin(timestamp());
  batch_.append(access.arrival.view());
  if (access.status != 0) line.number("status", static_cast<uint64_t>(access.status));
  line.number("bytes_in", access.bytes_in);
  line.number("bytes_out", access.bytes_out);
  line.name("pool", outcome.pool);
  line.name("backend", outcome.backend);
  line.word("reason", outcome.reason);
  line.number("attempts", access.attempts);
  line.word("error", access.error);
  if (access.queued != base::Clock::duration::zero()) line.milliseconds("queue_ms", access.queued);
  if (access.connected) line.milliseconds("connect_ms", *access.connected - access.began);
  if (access.answered) line.milliseconds("response_ms", *access.answered - access.began);
  line.milliseconds("total_ms", loop().now() - access.began);
  line.end();

  if (++lines_ == 1) start(kBatchDelay);
  if (batch_.size() >= kBatchBytes) flush();
}

std::string_view AccessLog::timestamp() {
  if (loop().now() - stamped_at_ >= base::Duration(1)) {
    stamped_at_ = loop().now();
    const int64_t now =
        std::chrono::duration_cast<base::Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
    timestamp_ = fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(now / 1000), now % 1000);
  }
  return timestamp_;
}

void AccessLog::flush() {
  if (lines_ == 0) return;
  writer_->write(std::string(batch_.view()), std::exchange(lines_, 0));
  batch_.clear();
  cancel();
}

}  // namespace ringway::proxy
