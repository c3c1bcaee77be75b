#include "proxy/flow_table.h"

#include <algorithm>

#include "proxy/flow.h"
#include "ring/format.h"

namespace ringway::proxy {

size_t FlowTable::Hash::operator()(const io::DatagramPath& path) const {
  return ring::position_of(ring::hash_key(path.client.bytes()) ^ seed, path.port);
}

FlowTable::FlowTable(Context& context, const io::ListenSockets& sockets, const Ref<LocalListener>& listener)
    : fd_(sockets.fd(context.index)),
      listener_(listener),
      flows_(0, Hash{context.random()}),
      replies_(fd_, !sockets.endpoint().ip.is_v4()) {
  event_.watch<&FlowTable::on_ready>(context.loop, fd_, io::kReadable, *this);
}

FlowTable::~FlowTable() {
  if (!replies_.empty()) send_replies();
  while (!flows_.empty()) order_.front()->abort();
}

void FlowTable::on_ready(short ready) {
  if (!replies_.empty()) send_replies();
  if ((ready & io::kReadable) == 0) return;
  for (std::span<const io::Datagram> rest = io::receive_datagrams(fd_).datagrams; !rest.empty();) {
    const auto other = std::ranges::find_if(rest, [&](const io::Datagram& each) { return each.path != rest[0].path; });
    dispatch({rest.begin(), other});
    rest = {other, rest.end()};
  }
}

// They are all from one client.
void FlowTable::dispatch(std::span<const io::Datagram> datagrams) {
  route::ListenerCounters& counters = listener_->counters();
  for (const io::Datagram& datagram : datagrams) counters.traffic.received.add(datagram.bytes.size());
  const io::DatagramPath& path = datagrams[0].path;
  auto found = flows_.find(path);
  if (found != flows_.end() && (*found->second)->is_stranded()) {
    (*found->second)->abort();
    found = flows_.end();
  }
  if (found == flows_.end() && make_room()) {
    Flow& flow = io::spawn<Flow>(*listener_, *this, path);
    flows_.emplace(path, order_.insert(order_.end(), &flow));
    flow.start(datagrams[0].bytes);
    datagrams = datagrams.subspan(1);
    found = flows_.find(path);
  }
  if (datagrams.empty()) return;
  found != flows_.end() ? (*found->second)->forward(datagrams) : counters.dropped_datagrams.add(datagrams.size());
}

// Where every question comes from a new port, as in DNS, most of a full table is flows that will never be used again.
bool FlowTable::make_room() {
  constexpr std::chrono::seconds kDispensable{2};
  const size_t most = listener_->settings().max_flows;
  for (int looks = 0; looks < 8 && flows_.size() >= most; ++looks) {
    if (order_.front()->idle_time() >= kDispensable) {
      order_.front()->abort();
    } else {
      order_.splice(order_.end(), order_, order_.begin());
    }
  }
  return flows_.size() < most;
}

void FlowTable::reply(const io::DatagramPath& path, std::string_view bytes) {
  if (replies_.empty()) event_.raise_later(io::kWritable);
  listener_->counters().traffic.sent.add(bytes.size());
  replies_.add(path, bytes);
  if (replies_.full()) send_replies();
}

void FlowTable::send_replies() { listener_->counters().dropped_datagrams.add(replies_.send()); }

}  // namespace ringway::proxy
