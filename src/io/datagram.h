// UDP, received and sent mostly in batches. A datagram is never cut, and one that does not fit the kernel's buffer is
// dropped.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/endpoint.h"
#include "io/fd.h"

namespace ringway::io {

// The two ends of a client's datagrams, as a listening socket sees them.
struct DatagramPath {
  base::Ip client;
  base::Ip local;  // the address that it wrote to, if the socket has several
  uint32_t scope = 0;
  uint16_t port = 0;

  bool operator==(const DatagramPath&) const = default;
};

struct Datagram {
  DatagramPath path;
  std::string_view bytes;
};

struct Received {
  std::span<const Datagram> datagrams;  // valid until this thread's next call
  int error = 0;
};

Received receive_datagrams(int fd);
// Cheaper where no more are likely to wait. It has no path.
Received receive_one_datagram(const Fd& fd);

// Sets errno if it fails.
Fd connect_datagram_socket(const base::Endpoint& endpoint);

struct Sent {
  size_t count = 0;
  int error = 0;  // of the one after those
};

// On a connected socket.
Sent send_datagrams(const Fd& fd, std::span<const Datagram> datagrams);

// Replies that wait to leave a listening socket together, each from the address that its client wrote to.
class ReplyBatch {
 public:
  ReplyBatch(int fd, bool is_v6) : fd_(fd), is_v6_(is_v6) {}

  void add(const DatagramPath& path, std::string_view bytes);
  bool empty() const { return replies_.empty(); }
  bool full() const;
  // Returns how many were dropped.
  size_t send();

 private:
  int fd_;
  bool is_v6_;
  std::vector<std::pair<DatagramPath, size_t>> replies_;
  base::Buffer bytes_;
};

}  // namespace ringway::io
