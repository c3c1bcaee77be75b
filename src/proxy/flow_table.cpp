#include "proxy/flow_table.h"

#include <algorithm>

#include "proxy/doorman.h"
#include "proxy/flow.h"
#include "proxy/shedder.h"
#include "ring/format.h"

namespace ringway::proxy {

size_t FlowTable::Hash::operator()(const io::DatagramPath& path) const {
  return ring::position_of(ring::hash_key(path.client.bytes()) ^ seed, path.port);
}

FlowTable::FlowTable(Context& context, const io::ListenSockets& sockets, unsigned index,
                     const Ref<LocalListener>& listener)
    : loop_(context.loop),
      endpoint_(sockets.endpoint()),
      index_(index),
      fd_(sockets.fd(index)),
      listener_(listener),
      flows_(0, Hash{context.random()}),
      replies_(fd_, !endpoint_.ip.is_v4()) {}

FlowTable::~FlowTable() {
  if (!replies_.empty()) send_replies();
  while (!flows_.empty()) order_.front()->abort();
}

void FlowTable::give_up_flows(std::vector<FlowRecord>& records) {
  if (!replies_.empty()) send_replies();
  event_.stop();
  while (!flows_.empty()) {
    FlowRecord record{endpoint_, index_};
    if (order_.front()->hand_over(record)) records.push_back(std::move(record));
  }
}

void FlowTable::resume(FlowRecord& record, LocalPool& pool, ring::Index backend) {
  if (!pool.routing().takes_pins(backend) || flows_.contains(record.path)) return;
  add_flow(record.path).resume(std::move(record.socket), pool, backend);
}

Flow& FlowTable::add_flow(const io::DatagramPath& path) {
  Flow& flow = io::spawn<Flow>(*listener_, *this, path);
  flows_.emplace(path, order_.insert(order_.end(), &flow));
  return flow;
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
  if (found == flows_.end() && make_room(path.client)) {
    add_flow(path).start(datagrams[0].bytes);
    datagrams = datagrams.subspan(1);
    found = flows_.find(path);
  }
  if (datagrams.empty()) return;
  found != flows_.end() ? (*found->second)->forward(datagrams) : counters.dropped_datagrams.add(datagrams.size());
}

bool FlowTable::make_room(const base::Ip& client) {
  const size_t most = listener_->settings().max_flows;
  for (int looks = 0; looks < 8 && flows_.size() >= most; ++looks) {
    if (order_.front()->idle()) {
      order_.front()->abort();
    } else {
      order_.splice(order_.end(), order_, order_.begin());
    }
  }
  if (flows_.size() >= most) return false;
  std::optional<Need> need = crowding_by(*listener_, client);
  if (!need) need = crowding(*listener_);
  if (!need || listener_->context().make_room(*need)) return true;
  note_shed(*listener_, need->limit, route::Shed::fresh);
  return false;
}

void FlowTable::reply(const io::DatagramPath& path, std::string_view bytes) {
  if (replies_.empty()) event_.raise_later(io::kWritable);
  listener_->counters().traffic.sent.add(bytes.size());
  replies_.add(path, bytes);
  if (replies_.full()) send_replies();
}

void FlowTable::send_replies() { listener_->counters().dropped_datagrams.add(replies_.send()); }

}  // namespace ringway::proxy
