// The kinds of check: connect, send and expect, HTTP and gRPC.
#include "control/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "base/text.h"
#include "control/datagram_probe.h"
#include "io/socket.h"

namespace ringway::control {
namespace {

using enum CheckResult::Kind;

constexpr size_t kMaxReplyBytes = 64 * 1024;

wire::BackendStream& ask(io::Loop& loop, const wire::Dial& dial, http::Request& request, wire::BackendEvents& events) {
  request.fields.add("user-agent", "ringway-health");
  const config::BackendTimeouts timeouts{dial.timeout, dial.timeout, dial.timeout};
  return wire::connect_http(loop, dial).send_request(request, events, timeouts, {}, nullptr);
}

// With nothing to send or expect, it is the plain TCP check.
class SocketProbe final : public Probe, private io::SocketHandler {
 public:
  SocketProbe(io::Loop& loop, const wire::Dial& dial, Done done)
      : Probe(loop, dial.timeout, std::move(done)), socket_(loop, *this) {
    wire::connect(socket_, dial);
    const config::Health& settings = dial.pool.health;
    if (settings.type != config::Health::Type::send_expect) return;
    send_ = settings.send;
    expect_ = settings.expect;
  }

 private:
  void on_connected() override {
    if (send_.empty() && expect_.empty()) {
      socket_.send_now();
      return report({passed});
    }
    socket_.write(send_);
    if (expect_.empty()) socket_.shutdown();
  }
  void on_drained() override {
    if (expect_.empty()) report({passed});
  }
  size_t on_data(std::string_view bytes) override {
    const size_t searched = reply_.size() - std::min(reply_.size(), expect_.size());
    reply_ += bytes.substr(0, kMaxReplyBytes - reply_.size());
    if (reply_.find(expect_, searched) != std::string::npos) {
      report({passed});
    } else if (reply_.size() >= kMaxReplyBytes) {
      on_eof();
    }
    return bytes.size();
  }
  void on_eof() override { report({failed, "the reply lacks the expected text"}); }
  void on_timeout() override {}  // the socket has no deadline of its own
  void on_error(int error) override { report(result_of({.cause = base::connect_cause(error), .error = error})); }
  void close() override { socket_.close(); }

  std::string send_;
  std::string expect_;
  std::string reply_;
  io::Socket socket_;
};

// The status decides. A short body is read all the same, so that the backend sees no reset.
class HttpProbe final : public Probe, private wire::BackendEvents {
 public:
  HttpProbe(io::Loop& loop, const wire::Dial& dial, std::string_view authority, Done done)
      : Probe(loop, dial.timeout, std::move(done)), statuses_(dial.pool.health.statuses) {
    const config::Health& settings = dial.pool.health;
    http::Request request;
    request.method = "GET";
    request.target = settings.path;
    request.authority = settings.host.empty() ? authority : settings.host;
    stream_ = &ask(loop, dial, request, *this);
  }

 private:
  void on_response(http::Response& response) override {
    if (response.is_interim()) return;
    const auto holds = [&](config::StatusRange range) {
      return response.status >= range.first && response.status <= range.last;
    };
    verdict_ = {std::ranges::any_of(statuses_, holds) ? passed : failed, fmt::format("status {}", response.status)};
    if (response.body == http::Body::none) report(*verdict_);
  }
  void on_response_body(std::string_view bytes) override {
    body_bytes_ += bytes.size();
    if (body_bytes_ >= kMaxReplyBytes) report(*verdict_);
  }
  void on_response_end(const http::Fields& /*trailers*/) override { report(*verdict_); }
  void on_backend_failure(base::Failure what) override { report(verdict_.value_or(result_of(what))); }
  void on_deadline() override { report(verdict_.value_or(CheckResult{failed, "timed out"})); }
  void close() override { stream_->finish(nullptr); }

  std::vector<config::StatusRange> statuses_;
  wire::BackendStream* stream_ = nullptr;
  std::optional<CheckResult> verdict_;
  size_t body_bytes_ = 0;
};

// grpc.health.v1.Health/Check. Its two messages are small enough to spell out.
class GrpcProbe final : public Probe, private wire::BackendEvents {
 public:
  GrpcProbe(io::Loop& loop, const wire::Dial& dial, std::string_view authority, Done done)
      : Probe(loop, dial.timeout, std::move(done)) {
    http::Request request;
    request.method = "POST";
    request.target = "/grpc.health.v1.Health/Check";
    request.authority = authority;
    request.body = http::Body::streamed;
    request.accepts_trailers = true;
    request.fields.add("content-type", "application/grpc");
    stream_ = &ask(loop, dial, request, *this);
    const std::string& service = dial.pool.health.service;
    const std::string message = service.empty() ? "" : std::string{'\x0A', static_cast<char>(service.size())} + service;
    stream_->send_body(std::string(4, '\0') + static_cast<char>(message.size()) + message);
    stream_->send_end({});
  }

 private:
  static constexpr size_t kPrefixBytes = 5;
  static constexpr std::string_view kServing = "\x08\x01";

  void on_response(http::Response& response) override {
    if (!response.is_interim() && response.body == http::Body::none) on_response_end(response.fields);
  }
  void on_response_body(std::string_view bytes) override { reply_ += bytes.substr(0, 64 - reply_.size()); }
  void on_response_end(const http::Fields& trailers) override {
    const auto field = std::ranges::find(trailers, "grpc-status", &http::Field::name);
    const auto status = field != trailers.end() ? base::parse_integer<int>(field->value) : std::nullopt;
    if (status != 0) return report({failed, status ? fmt::format("gRPC status {}", *status) : "no gRPC status"});
    const bool serving = reply_.size() > kPrefixBytes && reply_.substr(kPrefixBytes).starts_with(kServing);
    report(serving ? CheckResult{passed} : CheckResult{failed, "not serving"});
  }
  void on_backend_failure(base::Failure what) override { report(result_of(what)); }
  void close() override { stream_->finish(nullptr); }

  wire::BackendStream* stream_ = nullptr;
  std::string reply_;
};

}  // namespace

CheckResult result_of(const base::Failure& failure) {
  const CheckResult::Kind kind = failure.cause == base::Cause::resources ? skipped : failed;
  if (failure.error == 0) return {kind, std::string(base::consequence(failure.cause).label)};
  return {kind,
          failure.error == EPROTO ? "TLS: " + io::Tls::last_failure() : std::generic_category().message(failure.error)};
}

Probe& Probe::start(io::Loop& loop, const wire::Dial& dial, std::string_view authority, Done done) {
  if (dial.pool.only_udp && dial.pool.health.type == config::Health::Type::send_expect) {
    return io::spawn<DatagramProbe>(loop, dial, std::move(done));
  }
  switch (dial.pool.health.type) {
    case config::Health::Type::http: return io::spawn<HttpProbe>(loop, dial, authority, std::move(done));
    case config::Health::Type::grpc: return io::spawn<GrpcProbe>(loop, dial, authority, std::move(done));
    default: return io::spawn<SocketProbe>(loop, dial, std::move(done));
  }
}

Probe::Probe(io::Loop& loop, base::Duration timeout, Done done)
    : done_(std::move(done)), deadline_(loop, [this] { on_deadline(); }) {
  deadline_.start(timeout);
}

void Probe::cancel() {
  deadline_.cancel();
  close();
  deadline_.loop().dispose(*this);
}

void Probe::report(const CheckResult& result) {
  cancel();
  done_(result);
}

void Probe::on_deadline() { report({failed, "timed out"}); }

}  // namespace ringway::control
