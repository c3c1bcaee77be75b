#include "io/datagram.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "io/address.h"
#include "io/calls.h"

namespace ringway::io {
namespace {

constexpr size_t kBatch = 32;
constexpr size_t kLargest = 65536;
// Not a power of two, or the starts of all the slots would compete for the same cache lines.
constexpr size_t kSlotBytes = kLargest + 320;

struct Envelope {
  union {
    sockaddr_in v4;
    sockaddr_in6 v6;
  } name;
  iovec vector;
  // With room for a time stamp, which a socket from systemd may have been set to give.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec)) + CMSG_SPACE(sizeof(in6_pktinfo))> control;
};

template <class Plain>
Plain data_of(const cmsghdr* header) {
  Plain plain;
  std::memcpy(&plain, CMSG_DATA(header), sizeof plain);
  return plain;
}

DatagramPath path_of(const Envelope& envelope, msghdr& message) {
  const auto& [v4, v6] = std::tie(envelope.name.v4, envelope.name.v6);
  const bool is_v4 = v4.sin_family == AF_INET;
  DatagramPath path{
      is_v4 ? base::Ip::of(v4.sin_addr) : base::Ip::of(v6.sin6_addr), {}, is_v4 ? 0 : v6.sin6_scope_id, v4.sin_port};
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level == SOL_SOCKET) continue;
    path.local = is_v4 ? base::Ip::of(data_of<in_pktinfo>(header).ipi_spec_dst)
                       : base::Ip::of(data_of<in6_pktinfo>(header).ipi6_addr);
  }
  return path;
}

in6_addr as_v6(const base::Ip& ip) {
  in6_addr address{};
  std::memcpy(&address, ip.v6_bytes().data(), sizeof address);
  return address;
}

in_addr as_v4(const base::Ip& ip) {
  in_addr address{};
  std::memcpy(&address, ip.bytes().data(), sizeof address);
  return address;
}

template <class Plain>
void attach(msghdr& message, int level, int type, const Plain& plain) {
  message.msg_controllen = CMSG_SPACE(sizeof plain);
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof plain), level, type};
  std::memcpy(CMSG_DATA(header), &plain, sizeof plain);
}

msghdr message_for(Envelope& envelope) {
  return {&envelope.name, sizeof envelope.name, &envelope.vector, 1, envelope.control.data(), envelope.control.size()};
}

struct Inbox {
  Inbox() {
    for (size_t i = 0; i < kBatch; ++i) {
      envelopes[i].vector = {space[i].data(), kLargest};
      messages[i].msg_hdr = message_for(envelopes[i]);
    }
  }

  std::array<Envelope, kBatch> envelopes;
  std::array<mmsghdr, kBatch> messages;
  std::array<Datagram, kBatch> datagrams;
  std::array<std::array<char, kSlotBytes>, kBatch> space;  // left untouched, so that it takes memory only as it is used
};

Inbox* own_inbox() {
  thread_local const auto inbox = std::make_unique<Inbox>();
  return inbox.get();
}

Received failure() { return {.error = errno == EAGAIN || errno == EINTR ? 0 : errno}; }

}  // namespace

Received receive_one_datagram(const Fd& fd) {
  Inbox* inbox = own_inbox();
  const ssize_t size = receive_from(fd, inbox->space[0]);
  if (size < 0) return failure();
  inbox->datagrams[0].bytes = {inbox->space[0].data(), static_cast<size_t>(size)};
  return {{inbox->datagrams.data(), 1}};
}

Received receive_datagrams(int fd) {
  Inbox* inbox = own_inbox();
  const int count = recvmmsg(fd, inbox->messages.data(), kBatch, 0, nullptr);
  if (count < 0) return failure();
  for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
    mmsghdr& message = inbox->messages[i];
    inbox->datagrams[i] = {path_of(inbox->envelopes[i], message.msg_hdr), {inbox->space[i].data(), message.msg_len}};
    message.msg_hdr = message_for(inbox->envelopes[i]);
  }
  return {{inbox->datagrams.data(), static_cast<size_t>(count)}};
}

Fd connect_datagram_socket(const base::Endpoint& endpoint) {
  Address address = Address::of(endpoint);
  Fd fd(socket(address.storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || connect(fd.get(), address.get(), address.size) == 0) return fd;
  // For UDP, EAGAIN is what says that the ports have run out.
  const int error = errno == EAGAIN ? ENOBUFS : errno == EADDRNOTAVAIL ? ENETUNREACH : errno;
  fd.close();
  errno = error;
  return {};
}

Sent send_datagrams(const Fd& fd, std::span<const Datagram> datagrams) {
  if (datagrams.size() == 1) return send_to(fd, datagrams[0].bytes, 0) < 0 ? Sent{0, errno} : Sent{1};
  std::array<iovec, kBatch> vectors;
  std::array<mmsghdr, kBatch> messages;
  Sent sent;
  size_t most = kBatch;
  while (sent.count < datagrams.size()) {
    const size_t size = std::min(most, datagrams.size() - sent.count);
    for (size_t i = 0; i < size; ++i) {
      const std::string_view bytes = datagrams[sent.count + i].bytes;
      vectors[i] = {const_cast<char*>(bytes.data()), bytes.size()};
      messages[i] = {{.msg_iov = &vectors[i], .msg_iovlen = 1}};
    }
    const int count = sendmmsg(fd.get(), messages.data(), static_cast<unsigned>(size), 0);
    if (count < 0) return {sent.count, errno};
    sent.count += static_cast<size_t>(count);
    // sendmmsg swallows an error that follows a success, so only single sends can tell what it is.
    if (static_cast<size_t>(count) < size) most = 1;
  }
  return sent;
}

void ReplyBatch::add(const DatagramPath& path, std::string_view bytes) {
  replies_.emplace_back(path, bytes.size());
  bytes_.append(bytes);
}

bool ReplyBatch::full() const { return replies_.size() >= kBatch || bytes_.size() >= kLargest; }

size_t ReplyBatch::send() {
  std::array<Envelope, kBatch> envelopes;
  std::array<mmsghdr, kBatch> messages;
  char* next = const_cast<char*>(bytes_.view().data());
  for (size_t i = 0; i < replies_.size(); ++i) {
    const auto& [path, size] = replies_[i];
    Envelope& envelope = envelopes[i] = {.vector = {next, size}};
    next += size;
    msghdr& message = messages[i].msg_hdr = message_for(envelope);
    if (is_v6_) {
      envelope.name.v6 = {AF_INET6, path.port, 0, as_v6(path.client), path.scope};
      attach(message, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{as_v6(path.local), path.scope});
    } else {
      envelope.name.v4 = {AF_INET, path.port, as_v4(path.client)};
      attach(message, IPPROTO_IP, IP_PKTINFO, in_pktinfo{.ipi_spec_dst = as_v4(path.local)});
    }
    if (path.local == base::Ip()) message.msg_controllen = 0;
  }
  size_t dropped = 0;
  for (size_t done = 0; done < replies_.size();) {
    const int count = sendmmsg(fd_, &messages[done], static_cast<unsigned>(replies_.size() - done), 0);
    // One that cannot be sent must not hold back the others.
    dropped += count < 0 ? 1 : 0;
    done += count < 0 ? 1 : static_cast<size_t>(count);
  }
  replies_.clear();
  bytes_.clear();
  return dropped;
}

}  // namespace ringway::io
