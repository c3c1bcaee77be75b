#include "wire/reply.h"

#include <fmt/core.h>

#include <ctime>
#include <utility>

#include "http/date.h"

namespace ringway::wire {

void ensure_date(http::Response& response) {
  if (response.fields.has(http::Name::date)) return;
  thread_local std::time_t formatted = 0;
  thread_local std::string text;
  if (const std::time_t now = std::time(nullptr); std::exchange(formatted, now) != now) text = http::format_date(now);
  response.fields.add(http::Name::date, "Date", text);
}

void reply(ClientStream& stream, int status, std::string_view content_type, std::string_view body,
           const http::Fields& extra) {
  http::Response response;
  response.status = status;
  response.reason = http::reason_phrase(status);
  response.body = body.empty() ? http::Body::none : http::Body::sized;
  response.length = body.size();
  response.fields = extra;
  if (!content_type.empty()) response.fields.add("Content-Type", content_type);
  ensure_date(response);
  stream.send_response(response);
  if (body.empty()) return;
  stream.send_body(body);
  stream.send_end({});
}

void reply(ClientStream& stream, int status, base::FunctionRef<void(http::Fields&)> edit) {
  http::Fields fields;
  fields.add("Content-Type", "text/plain");
  fields.add("Cache-Control", "no-store");
  if (status == 405) fields.add("Allow", "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS");
  edit(fields);
  reply(stream, status, {}, fmt::format("{} {}\n", status, http::reason_phrase(status)), fields);
}

void reply(ClientStream& stream, int status) {
  reply(stream, status, [](http::Fields&) {});
}

}  // namespace ringway::wire
