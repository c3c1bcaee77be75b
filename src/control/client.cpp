// One request over the control socket, on a loop of its own.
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
  ApiResponse make(const base::Endpoint& socket, const http::Request& request) {
    auto target = std::make_shared<io::Target>(std::vector{socket});
    auto& client = io::spawn<wire::Http1Client>(loop_, std::move(target), kTimeouts.connect, nullptr);
    stream_ = &client.send_request(request, *this, kTimeouts, {});
    loop_.run();
    if (!failure_) return std::move(response_);
    throw std::runtime_error(
        fmt::format("the proxy at {} did not answer: {}", socket.path, base::consequence(*failure_).label));
  }

 private:
  void on_response(http::Response& response) override {
    response_.status = response.status;
    if (!response.is_interim() && response.body == http::Body::none) end();
  }
  void on_response_body(std::string_view bytes) override { response_.body += bytes; }
  void on_response_end(const http::Fields& /*trailers*/) override { end(); }
  void on_backend_failure(base::Failure failure) override {
    failure_ = failure.cause;
    end();
  }
  void end() {
    stream_->finish(nullptr);
    loop_.stop();
  }

  io::Loop loop_;
  wire::BackendStream* stream_ = nullptr;
  ApiResponse response_;
  std::optional<base::Cause> failure_;
};

}  // namespace

ApiResponse call_proxy(const std::string& config_file, std::string_view method, std::string_view path) {
  http::Request request;
  request.method = method;
  request.target = path;
  request.authority = "localhost";
  return Call().make(find_control_socket(config_file), request);
}

}  // namespace ringway::control
