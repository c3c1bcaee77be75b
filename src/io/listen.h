// Listening sockets.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/endpoint.h"
#include "io/fd.h"

namespace ringway::io {

// The sockets that listen on one endpoint: one for each worker, or for a Unix path one that they share.
class ListenSockets {
 public:
  struct Options {
    unsigned workers = 1;
    // Fail if anybody holds the port. Off only when this process itself holds an overlapping address.
    bool exclusive = true;
    mode_t unix_mode = 0666;
    bool datagrams = false;
  };

  // Throws std::system_error. A Unix socket that nobody listens on is replaced. [::] takes IPv4 too.
  ListenSockets(const base::Endpoint& endpoint, const Options& options);
  ListenSockets(const ListenSockets&) = delete;
  ~ListenSockets();

  int fd(unsigned worker) const { return fds_[worker % fds_.size()].get(); }
  bool takes_datagrams() const { return datagrams_; }
  // With the port that the kernel chose, if 0 was asked for.
  const base::Endpoint& endpoint() const { return endpoint_; }

 private:
  void listen_on_path(mode_t mode);
  void listen_on_port(bool exclusive);

  base::Endpoint endpoint_;
  std::vector<Fd> fds_;
  bool datagrams_;
  ino_t inode_ = 0;
};

// 0 if somebody listens on the Unix socket, or else the errno that says why not.
int knock(const base::Endpoint& path);

// Whether a connection could be meant for either.
bool overlap(const base::Endpoint& a, const base::Endpoint& b);

}  // namespace ringway::io
