// One worker's UDP socket of a listener, and the flows that came in by it. The kernel keeps a client on one worker.
#pragma once

#include <list>
#include <unordered_map>

#include "io/datagram.h"
#include "proxy/local_listener.h"

namespace ringway::proxy {

class Flow;

class FlowTable {
 public:
  // `listener` is where new flows go, and may change.
  FlowTable(Context& context, const io::ListenSockets& sockets, const Ref<LocalListener>& listener);
  // Ends its flows.
  ~FlowTable();

  void reply(const io::DatagramPath& path, std::string_view bytes);
  void forget(const io::DatagramPath& path) { order_.erase(flows_.extract(path).mapped()); }

 private:
  // Seeded, since senders choose their addresses freely.
  struct Hash {
    uint64_t seed;
    size_t operator()(const io::DatagramPath& path) const;
  };

  void on_ready(short ready);
  void dispatch(std::span<const io::Datagram> datagrams);
  bool make_room();
  void send_replies();

  int fd_;
  const Ref<LocalListener>& listener_;
  std::list<Flow*> order_;  // in which they are considered when room is needed
  std::unordered_map<io::DatagramPath, std::list<Flow*>::iterator, Hash> flows_;
  io::ReplyBatch replies_;
  io::Event event_;
};

}  // namespace ringway::proxy
