// An HTTP/2 connection to a backend, shared by many requests.
#pragma once

#include "wire/backend_connection.h"
#include "wire/http2_connection.h"

namespace ringway::wire {

class Http2Client final : public BackendConnection, private Http2Connection, private io::Orphan {
 public:
  // Make it with io::spawn, and send a request at once.
  Http2Client(io::Loop& loop, std::shared_ptr<const io::Target> target, base::Duration connect_timeout,
              base::Traffic* traffic, io::Prelude prelude);

  BackendStream& send_request(const http::Request& request, BackendEvents& events,
                              const config::BackendTimeouts& timeouts, const http::Limits& limits,
                              Keepalive* keepalive) override;

 private:
  class Call;
  // While `flushing`, it writes its last frames. While `lingering`, it waits for the backend to close.
  enum class Phase : uint8_t { open, flushing, lingering };

  void on_connected() override;
  size_t on_data(std::string_view bytes) override;
  void on_eof() override { close(); }
  void on_timeout() override;
  void on_error(int error) override;
  void on_goaway() override { leave_keepalive(); }
  void on_written(bool finished) override;
  void on_broken() override;
  void on_dropped() override;
  void on_loop_end() override { close(); }
  bool is_connecting() const override { return !connected_; }

  void offer(Keepalive* keepalive);
  void retire();
  base::Clock::duration silence();
  void on_call_finished(Keepalive* keepalive);
  void wind_up();
  void close();

  std::string_view scheme_;
  std::optional<base::Failure> failure_;        // of the whole connection, if it is more than that it closed
  std::optional<base::Time> unanswered_since_;  // the first request since the backend last sent anything
  size_t calls_ = 0;
  Phase phase_ = Phase::open;
  bool connected_ = false;
  bool used_ = false;
  bool retired_ = false;
  bool carried_upload_ = false;
};

}  // namespace ringway::wire
