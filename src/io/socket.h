// A connected stream socket with backpressure and one deadline. It never calls its handler from within a call to it.
#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "base/counter.h"
#include "io/event.h"
#include "io/fd.h"
#include "io/pipe.h"
#include "io/target.h"
#include "io/timer.h"
#include "io/tls.h"

namespace ringway::io {

class Dialer;
class Socket;

// A socket to which the next `bytes` of input may go unseen.
struct Shortcut {
  Socket* sink = nullptr;
  uint64_t bytes = 0;
};

// What a new connection does before it carries anything.
struct Prelude {
  std::string header;  // sent first, in the clear
  std::unique_ptr<Tls> tls;
};

class SocketHandler {
 public:
  // With TLS, once the handshake has ended.
  virtual void on_connected() {}
  // Returns how many bytes it used. The rest is offered again with the next input, or on `resume`.
  virtual size_t on_data(std::string_view bytes) = 0;
  virtual void on_eof() = 0;
  // Everything has been written, after congestion or `shutdown`.
  virtual void on_drained() {}
  // After `ask_for_output`, at the end of the turn.
  virtual void on_output_wanted() {}
  virtual void on_timeout() = 0;
  // The socket is closed by now. If on_connected has not come, `connect` failed: with ETIMEDOUT if it took too long.
  // EPROTO is a failure of TLS, which Tls::last_failure explains.
  virtual void on_error(int error) = 0;

  // Asked once a transfer proves large. A congested sink pauses this socket, to be resumed from its on_drained.
  virtual Shortcut shortcut() { return {}; }
  virtual void on_shortcut_taken(size_t /*bytes*/) {}

 protected:
  ~SocketHandler() = default;
};

class Socket final : private Timer {
 public:
  Socket(Loop& loop, SocketHandler& handler);
  ~Socket();

  // Three ways to open it. Bytes are counted in `traffic`, if any, until it is closed.
  void open(Fd fd, base::Traffic* traffic);
  // Writing and deadlines may begin at once; they take effect when it has connected.
  void connect(std::shared_ptr<const Target> target, base::Duration timeout, base::Traffic* traffic,
               Prelude prelude = {});
  // Moves the connection here with its unused input and unwritten output.
  void take_over(Socket& other);
  // Gives up a connection that has no TLS and no bytes waiting.
  Fd release();
  // For a socket that may outlive its `traffic`.
  void stop_counting() { traffic_ = nullptr; }
  // From within on_data: the bytes that it leaves unused begin a TLS handshake.
  void accept_tls(std::shared_ptr<const TlsServer> server);
  const Tls* tls() const { return tls_.get(); }
  // Of an accepted connection; none for a Unix socket.
  std::optional<base::Ends> ends() const;

  // Takes all the bytes; small writes go out together at the end of the turn. False means congested: stop until
  // on_drained.
  bool write(std::initializer_list<std::string_view> parts);
  bool write(std::string_view bytes) { return write({bytes}); }
  // For building output in place, followed by `write`.
  base::Buffer& output() { return tls_ ? tls_->plain : output_; }
  // For a handler that gathers its output elsewhere.
  void ask_for_output();
  bool flush_later() { return write({}); }
  // Does not wait for the end of the turn.
  void send_now();
  bool congested() const { return congested_ || awaits_tls_input(); }
  bool has_output() const { return !output_.empty() || pipe_ || (tls_ && !tls_->plain.empty()); }
  // Whether the kernel has taken any output since `mark`.
  bool sent_since_mark() const { return sent_ != 0; }
  // Whether the peer has acknowledged none of it.
  bool unreceived_since_mark() const;
  void mark() { sent_ = 0; }

  void pause() { paused_ = true; }
  void resume();
  // Whether the last read left input in the kernel. Costs a call only if that read was as large as it could be.
  bool left_input() const { return (read_was_full_ && input_waits()) || (tls_ && tls_->holds_input()); }
  bool holds_input() const { return !input_.empty(); }
  bool at_eof() const { return eof_; }
  // From within on_data: keeps these bytes for whoever takes the connection over before it returns.
  void keep_input(std::string_view bytes) { input_.append(bytes); }

  // on_timeout comes after this long, whatever happens.
  void expire_after(base::Duration delay);
  // on_timeout comes once nothing has been read or written for this long. Being paused is not the peer's fault, so
  // that time counts only while output waits too.
  void expire_when_idle(base::Duration limit);
  // From now on, traffic does not postpone the deadline.
  void fix_deadline() { idle_ms_ = 0; }

  // Sends FIN after the output.
  void shutdown();
  // True if all the output since `mark` went in this one call and no input waits, so that `close` can lose nothing.
  // Otherwise `shutdown` must follow.
  bool send_last();
  // Drops what has not been written.
  void close();
  // Writes what can be written at once, then closes in a way that the peer sees as an error.
  void reset();
  bool is_open() const { return fd_ || dialer_ != nullptr; }
  using Timer::loop;
  using Timer::time_left;

 private:
  friend class Dialer;
  friend class Loop;

  void on_dialed(Fd fd, int error, const base::Endpoint& endpoint, base::Duration left);
  void announce();
  void on_ready(short ready);
  void on_readable();
  void on_timer() override;
  void settle();
  void settle_later();
  void update_interest();
  void note_progress();
  void fail();

  bool read();
  bool input_waits() const;
  bool take_shortcut();
  void deliver(std::string_view fresh);
  void on_read_end(ssize_t result);

  void send(std::initializer_list<std::string_view> parts);
  size_t room() const;
  bool send_pipe();
  size_t note_sent(ssize_t result);
  void flush();

  bool is_shaking_hands() const { return tls_ && !tls_->established(); }
  bool awaits_tls_input() const { return tls_ && (!tls_->established() || tls_->held_up()); }
  bool owes_tls_eof() const { return tls_ && tls_->peer_closed() && !eof_; }
  void receive_encrypted(std::string_view bytes);
  void encrypt_output();

  SocketHandler& handler_;
  base::Traffic* traffic_ = nullptr;
  base::Buffer input_;
  base::Buffer output_;
  std::unique_ptr<Pipe> pipe_;  // output that goes before output_
  std::unique_ptr<Tls> tls_;
  Dialer* dialer_ = nullptr;
  Fd fd_;
  uint32_t ticket_ = 0;
  uint32_t idle_ms_ = 0;
  uint32_t sent_ = 0;  // since the mark; it stops at its largest value
  uint8_t error_ = 0;
  bool paused_ : 1 = false;
  bool eof_ : 1 = false;
  bool replay_input_ : 1 = false;
  bool replay_eof_ : 1 = false;
  bool fresh_ : 1 = false;
  bool read_was_full_ : 1 = false;
  bool input_is_encrypted_ : 1 = false;
  bool output_wanted_ : 1 = false;
  bool bulk_ : 1 = false;
  bool congested_ : 1 = false;
  bool fin_wanted_ : 1 = false;
  Event event_;
};

}  // namespace ringway::io
