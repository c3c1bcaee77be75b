#include "control/flow_passing.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/log.h"
#include "control/handover.h"

namespace ringway::control {
namespace {

// With the longest names, a message of this many is under kMostBytes, which is under the kernel's limit.
constexpr size_t kFlowsPerMessage = 64;
constexpr size_t kMostBytes = 128 * 1024;

struct Envelope {
  explicit Envelope(std::string& text, size_t sockets)
      : vector{text.data(), text.size()},
        message{.msg_iov = &vector,
                .msg_iovlen = 1,
                .msg_control = &control,
                .msg_controllen = CMSG_SPACE(sockets * sizeof(int))} {}

  int* sockets() { return reinterpret_cast<int*>(CMSG_DATA(CMSG_FIRSTHDR(&message))); }

  alignas(cmsghdr) std::array<char, CMSG_SPACE(kFlowsPerMessage * sizeof(int))> control{};
  iovec vector;
  msghdr message;
};

}  // namespace

size_t send_flows(const io::Fd& channel, const std::vector<proxy::FlowRecord>& flows) {
  const timeval patience{.tv_sec = 2};
  setsockopt(channel.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  size_t sent = 0;
  while (sent < flows.size()) {
    const auto batch = std::span(flows).subspan(sent, std::min(kFlowsPerMessage, flows.size() - sent));
    std::string text = write_flows(batch);
    Envelope envelope(text, batch.size());
    *CMSG_FIRSTHDR(&envelope.message) = {CMSG_LEN(batch.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    for (size_t i = 0; i < batch.size(); ++i) envelope.sockets()[i] = batch[i].socket.get();
    if (sendmsg(channel.get(), &envelope.message, MSG_NOSIGNAL) < 0) break;
    sent += batch.size();
  }
  return sent;
}

FlowReceiver::FlowReceiver(io::Loop& loop, io::Fd channel, std::function<void(proxy::FlowRecords)> done)
    : channel_(std::move(channel)), done_(std::move(done)) {
  event_.watch<&FlowReceiver::on_ready>(loop, channel_.get(), io::kReadable, *this);
}

void FlowReceiver::on_ready(short /*ready*/) try {
  std::string text(kMostBytes, '\0');
  Envelope envelope(text, kFlowsPerMessage);
  const ssize_t size = recvmsg(channel_.get(), &envelope.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) {
    event_.stop();
    channel_.close();
    return done_(std::move(flows_));
  }
  // Fewer come if descriptors have run out.
  std::vector<io::Fd> sockets;
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  while (header != nullptr && CMSG_LEN(sockets.size() * sizeof(int)) < header->cmsg_len) {
    sockets.emplace_back(envelope.sockets()[sockets.size()]);
  }
  text.resize(static_cast<size_t>(size));
  std::vector<proxy::FlowRecord> batch = read_flows(text);
  for (size_t i = 0; i < batch.size(); ++i) {
    if (i < sockets.size()) batch[i].socket = std::move(sockets[i]);
    flows_->push_back(std::move(batch[i]));
  }
} catch (const std::exception& failure) {
  base::log(base::LogLevel::warning, "some UDP flows of the old process are lost: {}", failure.what());
}

}  // namespace ringway::control
