#include "wire/reply.h"

#include <fmt/core.h>

#include <array>
#include <ctime>

namespace ringway::wire {

void ensure_date(http::Response& response) {
  if (response.fields.has(http::Name::date)) return;
  thread_local std::time_t formatted = 0;
  thread_local std::array<char, 30> text{};
  if (const std::time_t now = std::time(nullptr); now != formatted) {
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    formatted = now;
  }
  response.fields.add(http::Name::date, "Date", {text.data(), text.size() - 1});
}

void reply(ClientStream& stream, int status, std::string_view content_type, std::string_view body,
           const http::Fields& extra) {
  http::Response response;
  response.status = status;
  response.reason = http::reason_phrase(status);
  response.body = body.empty() ? http::Body::none : http::Body::sized;
  response.length = body.size();
  response.fields = extra;
  response.fields.add("Content-Type", content_type);
  ensure_date(response);
  stream.send_response(response);
  if (body.empty()) return;
  stream.send_body(body);
  stream.send_end({});
}

void reply(ClientStream& stream, int status) {
  http::Fields extra;
  extra.add("Cache-Control", "no-store");
  if (status == 405) extra.add("Allow", "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS");
  reply(stream, status, "text/plain", fmt::format("{} {}\n", status, http::reason_phrase(status)), extra);
}

}  // namespace ringway::wire
