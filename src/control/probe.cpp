// The kinds of check: connect, send and expect, and HTTP.
#include "control/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "io/socket.h"
#include "wire/http1_client.h"

namespace ringway::control {
namespace {

using enum CheckResult::Kind;

constexpr size_t kMaxReplyBytes = 64 * 1024;

CheckResult failure(base::Cause cause, std::string reason) {
  return {cause == base::Cause::resources ? skipped : failed, std::move(reason)};
}

// With nothing to send or expect, it is the plain TCP check.
class SocketProbe final : public Probe, private io::SocketHandler {
 public:
  SocketProbe(io::Loop& loop, const config::Health& settings, std::shared_ptr<const io::Target> target, Done done)
      : Probe(loop, settings.timeout, std::move(done)), socket_(loop, *this) {
    socket_.connect(std::move(target), settings.timeout, nullptr);
    if (settings.type != config::Health::Type::send_expect) return;
    send_ = settings.send;
    expect_ = settings.expect;
  }

 private:
  void on_connected() override {
    if (send_.empty() && expect_.empty()) return report({passed});
    socket_.write(send_);
    if (expect_.empty()) socket_.shutdown();
  }
  void on_drained() override {
    if (expect_.empty()) report({passed});
  }
  size_t on_data(std::string_view bytes) override {
    const size_t searched = reply_.size() - std::min(reply_.size(), expect_.size());
    reply_ += bytes;
    if (reply_.find(expect_, searched) != std::string::npos) {
      report({passed});
    } else if (reply_.size() >= kMaxReplyBytes) {
      on_eof();
    }
    return bytes.size();
  }
  void on_eof() override { report({failed, "the reply lacks the expected text"}); }
  void on_timeout() override {}  // the socket has no deadline of its own
  void on_error(int error) override {
    report(failure(base::connect_cause(error), std::generic_category().message(error)));
  }
  void close() override { socket_.close(); }

  std::string send_;
  std::string expect_;
  std::string reply_;
  io::Socket socket_;
};

// The status decides. A short body is read all the same, so that the backend sees no reset.
class HttpProbe final : public Probe, private wire::BackendEvents {
 public:
  HttpProbe(io::Loop& loop, const config::Health& settings, std::shared_ptr<const io::Target> target,
            std::string_view authority, Done done)
      : Probe(loop, settings.timeout, std::move(done)), statuses_(settings.statuses) {
    http::Request request;
    request.method = "GET";
    request.target = settings.path;
    request.authority = settings.host.empty() ? authority : settings.host;
    request.fields.add("User-Agent", "ringway-health");
    auto& client = io::spawn<wire::Http1Client>(loop, std::move(target), settings.timeout, nullptr);
    stream_ = &client.send_request(request, *this, {settings.timeout, settings.timeout, settings.timeout}, {});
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
  void on_backend_failure(base::Failure what) override {
    report(verdict_.value_or(failure(what.cause, std::string(base::consequence(what.cause).label))));
  }
  void on_deadline() override { report(verdict_.value_or(CheckResult{failed, "timed out"})); }
  void close() override { stream_->finish(nullptr); }

  std::vector<config::StatusRange> statuses_;
  wire::BackendStream* stream_ = nullptr;
  std::optional<CheckResult> verdict_;
  size_t body_bytes_ = 0;
};

}  // namespace

Probe& Probe::start(io::Loop& loop, const config::Health& settings, std::shared_ptr<const io::Target> target,
                    std::string_view authority, Done done) {
  if (settings.type == config::Health::Type::http) {
    return io::spawn<HttpProbe>(loop, settings, std::move(target), authority, std::move(done));
  }
  return io::spawn<SocketProbe>(loop, settings, std::move(target), std::move(done));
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
