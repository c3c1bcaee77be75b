// One HTTP request on its way to a backend, and the response on its way back.
#pragma once

#include "base/stock.h"
#include "proxy/dispatch.h"
#include "proxy/http_session.h"
#include "proxy/replay.h"

namespace ringway::proxy {

class Exchange final : public io::Disposable,
                       public base::Stocked,
                       private Dispatch,
                       private wire::ClientEvents,
                       private wire::BackendEvents {
 public:
  Exchange(HttpSession& session, wire::ClientStream& client) : session_(session), client_(client) {}

  void start(http::Request& request);

 private:
  void on_request_body(std::string_view bytes) override;
  void on_request_end(const http::Fields& trailers) override;
  void on_client_drained() override;
  void on_client_failure(int status) override;
  io::Socket* request_body_sink() override;
  void on_request_body_passed(size_t bytes) override { note_bytes(bytes, 0); }

  void on_backend_connected() override { note_connected(); }
  void on_response(http::Response& response) override;
  void on_response_body(std::string_view bytes) override;
  void on_response_end(const http::Fields& trailers) override;
  void on_backend_drained() override;
  void on_backend_failure(base::Failure failure) override;
  io::Socket* response_body_sink() override { return client_.body_socket(); }
  void on_response_body_passed(size_t bytes) override { note_bytes(0, bytes); }

  void cut() override { on_backend_failure({base::Cause::removed}); }

  void attempt() override;
  void give_up(base::Cause cause) override { fail(base::consequence(cause).status); }

  int choose_route(const http::Request& request, LocalPool*& pool);
  route::Forwarder::Result prepare(http::Request& request);
  void send(http::Request& request);
  void name_preference(http::Request& request);
  void end_request(const http::Fields& trailers);
  void edit_response(http::Fields& fields) const;
  void add_pins(http::Response& response);
  wire::BackendConnection& connection();
  wire::BackendConnection* take(wire::Keepalive& keepalive, base::Time since) const;
  wire::Keepalive* keepalive();
  void redirect(const http::Request& request, uint16_t port);
  void answer(int status, std::string_view location = {});
  void set_status(int status);
  void count_response(int status);
  void end_response();
  void finish_if_done();
  void release_connection();
  void fail(int status);
  void finish();
  Context& context() const { return session_.listener().context(); }

  HttpSession& session_;
  wire::ClientStream& client_;
  wire::BackendStream* server_ = nullptr;  // null while it waits in a backend's queue
  http::Request* arriving_ = nullptr;      // during `start`
  Ref<Routes> routes_;
  const config::Route* route_ = nullptr;
  Replay replay_;
  base::Time sent_at_;
  base::Time grpc_deadline_ = base::Time::max();
  uint32_t generation_ = 0;
  int status_ = 0;  // of the final response, once it has begun
  uint8_t stale_connections_ = 0;
  bool is_grpc_ = false;
  bool idempotent_ = false;
  bool private_connection_ = false;
  bool request_complete_ = false;
  bool response_complete_ = false;
};

}  // namespace ringway::proxy
