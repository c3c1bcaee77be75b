#include "wire/reply.h"

#include <fmt/core.h>

#include <ctime>
#include <utility>

#include "http/date.h"
#include "http/grpc.h"

namespace ringway::wire {
namespace {

// A gRPC client looks for its status in trailers, or in a response that is nothing else.
void reply_grpc(ClientStream& stream, int status, base::FunctionRef<void(http::Fields&)> edit) {
  http::Response response;
  response.fields.add("content-type", "application/grpc");
  http::add_grpc_status(response.fields, status);
  edit(response.fields);
  stream.send_response(response);
}

}  // namespace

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
  if (stream.is_grpc()) return reply_grpc(stream, status, edit);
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

void end_grpc(ClientStream& stream, int status) {
  http::Fields trailers;
  http::add_grpc_status(trailers, status);
  stream.send_end(trailers);
}

}  // namespace ringway::wire
