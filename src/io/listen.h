// Listening sockets.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <vector>

#include "base/endpoint.h"
#include "io/fd.h"

namespace ringway::io {

// The sockets that listen on one endpoint: as a rule one for each worker, and for a Unix path one that they share.
class ListenSockets {
 public:
  enum class Origin { proxy, service_manager };

  struct Options {
    unsigned workers = 1;
    // Fail if anybody holds the port. Off only when this process itself holds an overlapping address.
    bool exclusive = true;
    mode_t unix_mode = 0666;
    bool datagrams = false;
  };

  // Throws std::system_error. A Unix socket that nobody listens on is replaced. [::] takes IPv4 too.
  ListenSockets(const base::Endpoint& endpoint, const Options& options);
  // Sockets that another process opened, all on one endpoint. Throws std::system_error if they do not listen.
  ListenSockets(std::vector<Fd> fds, Origin origin);
  ListenSockets(const ListenSockets&) = delete;
  ~ListenSockets();

  // For inherited sockets, before any is watched: new connections go to this many, which are opened if need be. No
  // socket is closed, since connections may be queued on it. UDP stays as it is, or its clients would change sockets.
  void spread_over(unsigned workers);
  // Whether a Unix socket's path is removed in the end. An inherited one's is not, at first.
  void set_owner_of_path(bool owner) const { owns_path_ = owner && origin_ != Origin::service_manager; }

  unsigned size() const { return static_cast<unsigned>(fds_.size()); }
  int fd(unsigned index) const { return fds_[index].get(); }
  // The indexes of the sockets that a worker watches. A UDP socket has one worker.
  std::vector<unsigned> served_by(unsigned worker, unsigned workers) const;
  Origin origin() const { return origin_; }
  bool takes_datagrams() const { return datagrams_; }
  // With the port that the kernel chose, if 0 was asked for.
  const base::Endpoint& endpoint() const { return endpoint_; }

 private:
  void listen_on_path(mode_t mode);
  Fd listen_on_port(bool exclusive);

  base::Endpoint endpoint_;
  std::vector<Fd> fds_;
  bool datagrams_ = false;
  Origin origin_ = Origin::proxy;
  mutable std::atomic<bool> owns_path_ = false;
  ino_t inode_ = 0;
};

// Throws std::system_error.
base::Endpoint local_endpoint(const Fd& fd);

// 0 if somebody listens on the Unix socket, or else the errno that says why not.
int knock(const base::Endpoint& path);

// Whether a connection could be meant for either.
bool overlap(const base::Endpoint& a, const base::Endpoint& b);

}  // namespace ringway::io
