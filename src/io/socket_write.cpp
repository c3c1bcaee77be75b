// A socket's output.
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <boost/container/static_vector.hpp>
#include <cerrno>

#include "io/calls.h"
#include "io/loop.h"
#include "io/socket.h"

namespace ringway::io {
namespace {

// Up to here, copying bytes so as to send them with the turn's others costs less than a call of their own.
constexpr size_t kGatherBytes = 8 * 1024;
constexpr size_t kMostGathered = 32 * 1024;
constexpr size_t kMostParts = 4;

}  // namespace

bool Socket::write(std::initializer_list<std::string_view> parts) {
  if (error_ != 0 || !is_open()) {
    output().clear();
    return false;
  }
  if (tls_) {
    // Everything of one turn goes into one record.
    for (const std::string_view part : parts) tls_->plain.append(part);
    if (!congested()) {
      tls_->plain.size() >= kMostGathered ? send_now() : settle_later();
    } else if (fd_ && tls_->plain.size() >= kGatherBytes) {
      // What waits for a stalled reader takes less memory in one buffer than in two.
      encrypt_output();
    }
    return !congested() && error_ == 0;
  }
  size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  if (!congested_ && (size > kGatherBytes || output_.size() + size > kMostGathered)) {
    send(parts);
  } else {
    for (const std::string_view part : parts) output_.append(part);
    if (!congested_) settle_later();
  }
  return !congested_;
}

void Socket::ask_for_output() {
  output_wanted_ = true;
  if (fd_) settle_later();
}

void Socket::send_now() {
  if (tls_ && fd_) encrypt_output();
  if (fd_ && error_ == 0 && send_pipe() && !output_.empty()) send({});
}

void Socket::shutdown() {
  fin_wanted_ = true;
  settle_later();
}

bool Socket::unreceived_since_mark() const {
  // A Unix socket reports the memory that unread bytes take, which is more than their number even when most were read.
  int family = AF_UNIX;
  socklen_t size = sizeof family;
  if (getsockopt(fd_.get(), SOL_SOCKET, SO_DOMAIN, &family, &size) != 0 || family == AF_UNIX) return false;
  int waiting = 0;
  return ioctl(fd_.get(), SIOCOUTQ, &waiting) == 0 && static_cast<uint32_t>(waiting) >= sent_;
}

size_t Socket::room() const {
  std::array<uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t size = sizeof memory;
  getsockopt(fd_.get(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size);
  // TCP counts what it has queued in the one, and a Unix socket in the other.
  const uint32_t used = std::max(memory[SK_MEMINFO_WMEM_QUEUED], memory[SK_MEMINFO_WMEM_ALLOC]);
  return memory[SK_MEMINFO_SNDBUF] - std::min(used, memory[SK_MEMINFO_SNDBUF]);
}

bool Socket::send_last() {
  if (tls_ || sent_ != 0 || !input_.empty() || input_waits()) return false;
  fin_wanted_ = true;
  send_now();
  return !has_output();
}

// Sends the waiting output and then `parts`, and keeps what the kernel did not take.
void Socket::send(std::initializer_list<std::string_view> parts) {
  const std::string_view waiting = output_.view();
  size_t sent = 0;
  if (parts.size() == 0) {
    // MSG_MORE lets the FIN ride on the last packet.
    sent = note_sent(send_to(fd_, waiting, fin_wanted_ ? MSG_MORE : 0));
  } else {
    boost::container::static_vector<iovec, kMostParts + 1> vectors{{const_cast<char*>(waiting.data()), waiting.size()}};
    for (const std::string_view part : parts) vectors.push_back({const_cast<char*>(part.data()), part.size()});
    const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = vectors.size()};
    sent = note_sent(sendmsg(fd_.get(), &message, MSG_NOSIGNAL));
  }

  output_.consume(sent);
  sent -= std::min(sent, waiting.size());
  for (const std::string_view part : parts) {
    const size_t gone = std::min(sent, part.size());
    output_.append(part.substr(gone));
    sent -= gone;
  }
  if (!output_.empty()) {
    congested_ = true;
    update_interest();
  }
}

// True when no pipe is left.
bool Socket::send_pipe() {
  if (!pipe_) return true;
  pipe_->held -=
      note_sent(splice(pipe_->out.get(), nullptr, fd_.get(), nullptr, pipe_->held, SPLICE_F_NONBLOCK | SPLICE_F_MOVE));
  if (pipe_->held == 0) {
    loop().pipes().give_back(std::move(pipe_));
    return true;
  }
  congested_ = true;
  update_interest();
  return false;
}

size_t Socket::note_sent(ssize_t result) {
  if (result > 0) {
    sent_ = static_cast<uint32_t>(std::min<uint64_t>(uint64_t{sent_} + result, UINT32_MAX));
    if (traffic_ != nullptr) traffic_->sent.add(static_cast<size_t>(result));
    note_progress();
    return static_cast<size_t>(result);
  }
  if (result < 0 && errno != EAGAIN && errno != EINTR) {
    error_ = static_cast<uint8_t>(errno);
    settle_later();
  }
  return 0;
}

void Socket::flush() {
  const bool awaited = congested_ || fin_wanted_;
  send_now();
  if (error_ != 0) return fail();
  if (awaits_tls_input()) {
    congested_ = !output_.empty();
    return update_interest();
  }
  if (has_output() || !awaited) return;
  if (fin_wanted_) ::shutdown(fd_.get(), SHUT_WR);
  congested_ = fin_wanted_ = false;
  update_interest();
  handler_.on_drained();
}

}  // namespace ringway::io
