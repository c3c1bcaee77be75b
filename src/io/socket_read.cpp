// A socket's input.
#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/prefetch.h"
#include "io/calls.h"
#include "io/loop.h"
#include "io/socket.h"

namespace ringway::io {
namespace {

// From here on, splicing costs less than copying.
constexpr size_t kBulkBytes = 32 * 1024;
// In one turn. A larger burst costs the kernel more for each byte, and keeps other connections waiting.
constexpr size_t kMostSpliced = 256 * 1024;
// TLS may add this much to a read, from a record that began in the one before.
constexpr size_t kRecordBytes = 16 * 1024;
// About what a handler looks at of its own when data comes.
constexpr size_t kHandlerBytes = 192;

}  // namespace

// One read for each event: events are level-triggered, so nothing is lost and no read is spent on EAGAIN.
bool Socket::read() {
  if (bulk_ && !tls_ && input_.empty() && error_ == 0 && take_shortcut()) return true;
  const std::span<char> space = loop().read_space().subspan(tls_ ? kRecordBytes : 0);
  base::prefetch(&handler_, kHandlerBytes);
  const ssize_t result = receive_from(fd_, space);
  if (result <= 0) {
    on_read_end(result);
    return false;
  }
  const auto count = static_cast<size_t>(result);
  bulk_ = count >= kBulkBytes;
  read_was_full_ = count == space.size();
  if (traffic_ != nullptr) traffic_->received.add(count);
  tls_ ? receive_encrypted({space.data(), count}) : deliver({space.data(), count});
  if (input_is_encrypted_) {
    input_is_encrypted_ = false;
    const base::Buffer hello = std::move(input_);
    if (fd_) receive_encrypted(hello.view());
  }
  if (fd_) note_progress();
  return true;
}

bool Socket::input_waits() const {
  char byte = 0;
  return recv(fd_.get(), &byte, 1, MSG_PEEK) > 0;
}

void Socket::deliver(std::string_view fresh) {
  replay_input_ = false;
  // Held here, so that the handler may close the socket or hand it over while it looks at the bytes.
  base::Buffer held = std::move(input_);
  if (held.empty()) {
    const size_t used = handler_.on_data(fresh);
    if (fd_) input_.append(fresh.substr(used));
  } else {
    held.append(fresh);
    held.consume(handler_.on_data(held.view()));
    if (fd_) input_ = std::move(held);
  }
}

void Socket::on_read_end(ssize_t result) {
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return;
  // A failed write has taken the error from the kernel, which then reports a clean end.
  const int error = result < 0 ? errno : awaits_tls_input() ? ECONNRESET : error_;
  if (error != 0) {
    close();
    return handler_.on_error(error);
  }
  eof_ = true;
  update_interest();
  handler_.on_eof();
}

bool Socket::take_shortcut() {
  const Shortcut shortcut = handler_.shortcut();
  Socket* sink = shortcut.sink;
  if (sink == nullptr || shortcut.bytes < kBulkBytes || !sink->fd_ || sink->tls_ || sink->congested_) return false;
  sink->send_now();
  // No more than the sink will take, or a reader that stalls would be left holding a full pipe.
  const auto most = std::min<uint64_t>({shortcut.bytes, kMostSpliced, sink->congested_ ? 0 : sink->room()});
  if (most < kBulkBytes) return false;
  std::unique_ptr<Pipe> pipe = loop().pipes().borrow(loop());
  if (!pipe) return false;

  const ssize_t result = splice(fd_.get(), nullptr, pipe->in.get(), nullptr, most, SPLICE_F_NONBLOCK | SPLICE_F_MOVE);
  if (result <= 0) {
    // The plain read that follows deals with the end of input.
    if (result < 0 && errno != EAGAIN && errno != EINTR) error_ = static_cast<uint8_t>(errno);
    loop().pipes().give_back(std::move(pipe));
    return false;
  }
  const auto count = static_cast<size_t>(result);
  bulk_ = count >= kBulkBytes;
  read_was_full_ = true;
  if (traffic_ != nullptr) traffic_->received.add(count);
  note_progress();
  pipe->held = count;
  sink->pipe_ = std::move(pipe);
  if (!sink->send_pipe()) pause();
  handler_.on_shortcut_taken(count);
  return true;
}

}  // namespace ringway::io
