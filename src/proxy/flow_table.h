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
  FlowTable(Context& context, const io::ListenSockets& sockets, unsigned index, const Ref<LocalListener>& listener);
  // Ends its flows.
  ~FlowTable();

  // Begins to read datagrams, unless it does: watching anew would cancel the call that sends the waiting replies.
  void open() {
    if (event_.interest() == 0) event_.watch<&FlowTable::on_ready>(loop_, fd_, io::kReadable, *this);
  }
  // Stops reading them, and ends its flows here.
  void give_up_flows(std::vector<FlowRecord>& records);
  bool is_home_of(const FlowRecord& record) const {
    return record.socket_index == index_ && record.listen == endpoint_;
  }
  void resume(FlowRecord& record, LocalPool& pool, ring::Index backend);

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
  Flow& add_flow(const io::DatagramPath& path);
  bool make_room(const base::Ip& client);
  void send_replies();

  io::Loop& loop_;
  base::Endpoint endpoint_;
  unsigned index_;
  int fd_;
  const Ref<LocalListener>& listener_;
  std::list<Flow*> order_;  // in which they are considered when room is needed
  std::unordered_map<io::DatagramPath, std::list<Flow*>::iterator, Hash> flows_;
  io::ReplyBatch replies_;
  io::Event event_;
};

}  // namespace ringway::proxy
