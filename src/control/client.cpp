// One HTTP request, waited for.
#include "control/client.h"

#include <fmt/core.h>

#include <stdexcept>

#include "control/control_socket.h"
#include "wire/http1_client.h"

namespace ringway::control {
namespace {

using namespace std::chrono_literals;

// Far longer than the largest reload takes.
constexpr config::BackendTimeouts kTimeouts{.connect = 5s, .response_head = 80s, .response_body = 10s};

class Call final : private wire::BackendEvents {
 public:
  explicit Call(io::Loop& loop) : loop_(loop) {}

  ApiResponse make(const base::Endpoint& socket, const http::Request& request, std::string_view body) {
    auto target = std::make_shared<io::Target>(std::vector{socket});
    auto& client = io::spawn<wire::Http1Client>(loop_, std::move(target), kTimeouts.connect, nullptr);
    stream_ = &client.send_request(request, *this, kTimeouts, {});
    if (!body.empty()) {
      stream_->send_body(body);
      stream_->send_end({});
    }
    loop_.run();
    return std::move(response_);
  }

 private:
  void on_response(http::Response& response) override {
    response_.status = response.status;
    if (!response.is_interim() && response.body == http::Body::none) end();
  }
  void on_response_body(std::string_view bytes) override { response_.body += bytes; }
  void on_response_end(const http::Fields& /*trailers*/) override { end(); }
  void on_backend_failure(base::Failure failure) override {
    response_.failure = failure.cause;
    end();
  }
  void end() {
    stream_->finish(nullptr);
    loop_.stop();
  }

  io::Loop& loop_;
  wire::BackendStream* stream_ = nullptr;
  ApiResponse response_;
};

}  // namespace

ApiResponse fetch(io::Loop& loop, const base::Endpoint& endpoint, http::Request request, std::string_view body) {
  request.authority = "localhost";
  if (!body.empty()) {
    request.body = http::Body::sized;
    request.length = body.size();
    request.fields.add("Content-Type", "application/json");
  }
  return Call(loop).make(endpoint, request, body);
}

ApiResponse call_proxy(const std::string& config_file, std::string_view method, std::string_view path,
                       std::string_view body) {
  http::Request request;
  request.method = method;
  request.target = path;
  const base::Endpoint socket = find_control_socket(config_file);
  io::Loop loop;
  ApiResponse response = fetch(loop, socket, request, body);
  if (!response.failure) return response;
  throw std::runtime_error(
      fmt::format("the proxy at {} did not answer: {}", socket.path, base::consequence(*response.failure).label));
}

}  // namespace ringway::control
