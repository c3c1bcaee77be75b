#include "proxy/flow.h"

#include <cerrno>

#include "proxy/doorman.h"
#include "proxy/flow_table.h"

namespace ringway::proxy {

Flow::Flow(LocalListener& listener, FlowTable& table, const io::DatagramPath& path)
    : Session(listener), Timer(listener.context().loop), table_(table), path_(path) {}

void Flow::start(std::string_view first) {
  note_start();
  remember(first);
  begin(*listener().routes()->fallback, {path_.client});
}

void Flow::resume(io::Fd socket, LocalPool& its_pool, ring::Index its_backend) {
  note_start();
  socket_ = std::move(socket);
  begin(its_pool, {path_.client}, its_backend);
  // From a queue it may yet go to another backend.
  if (!Work::is_linked()) socket_.close();
}

bool Flow::hand_over(FlowRecord& record) {
  event_.stop();
  if (socket_)
    record = {record.listen, record.socket_index, path_, pool().settings().name, backend().name(), std::move(socket_)};
  close();
  return static_cast<bool>(record.socket);
}

// Where every question comes from a new port, as in DNS, most flows will never be used again.
std::optional<Idle> Flow::idle() const {
  constexpr std::chrono::seconds kDispensable{2};
  const base::Clock::duration silent = loop().now() - last_traffic_;
  // Without a socket, it is waiting for a backend.
  if (!socket_ || silent < kDispensable) return std::nullopt;
  return Idle{silent, path_.client, has_unanswered_};
}

void Flow::note_start() {
  listener().counters().connections.add();
  seat_ = seat_for(listener(), path_.client);
  access_ = listener().context().access_log.begin(listener().settings(), path_.client, nullptr);
  note_traffic();
}

void Flow::note_traffic() {
  last_traffic_ = loop().now();
  Timer::start(listener().settings().timeouts.flow);
}

void Flow::remember(std::string_view datagram) {
  unanswered_.clear();
  unanswered_.append(datagram);
  has_unanswered_ = true;
}

void Flow::attempt() {
  const io::Target& target = *backend().target();
  if (!socket_) socket_ = loop().claim(io::connect_datagram_socket(target.endpoints[target.preferred]));
  if (!socket_) return on_error(errno);
  backend().counters().connections.add();
  pool().rebalancer().judge(*this, backend());
  event_.watch<&Flow::on_ready>(loop(), socket_.get(), io::kReadable, *this);
  if (!std::exchange(has_unanswered_, false)) return;
  const base::Buffer held = std::move(unanswered_);
  const io::Datagram datagram{path_, held.view()};
  forward({&datagram, 1});
}

void Flow::forward(std::span<const io::Datagram> datagrams) {
  expects_lone_reply_ = datagrams.size() == 1 && !(served_ && last_traffic_ == loop().now());
  note_traffic();
  auto& dropped = listener().counters().dropped_datagrams;
  while (socket_ && !datagrams.empty()) {
    const io::Sent sent = io::send_datagrams(socket_, datagrams);
    for (const io::Datagram& datagram : datagrams.first(sent.count)) {
      backend().counters().traffic.sent.add(datagram.bytes.size());
      note_bytes(datagram.bytes.size(), 0);
    }
    if (sent.count > 0) remember(datagrams[sent.count - 1].bytes);
    if (sent.error == 0) return;
    if (sent.error == EAGAIN || sent.error == ENOBUFS || sent.error == EMSGSIZE) {
      dropped.add();
    } else {
      remember(datagrams[sent.count].bytes);
      on_error(sent.error);
    }
    datagrams = datagrams.subspan(sent.count + 1);
  }
  if (datagrams.empty()) return;
  // Without a socket it has ended, or it waits in its backend's queue, where only the latest is kept.
  dropped.add(datagrams.size());
  remember(datagrams.back().bytes);
}

void Flow::on_ready(short /*ready*/) {
  // A question mostly has one answer. What comes unasked may be a stream, and so may traffic both ways in one turn:
  // reading that one by one would fall behind.
  const bool is_lone = std::exchange(expects_lone_reply_, false) && last_traffic_ != loop().now();
  const io::Received received = is_lone ? io::receive_one_datagram(socket_) : io::receive_datagrams(socket_.get());
  if (received.error != 0 && received.error != EMSGSIZE) return on_error(received.error);
  if (received.datagrams.empty()) return;
  note_traffic();
  unanswered_.clear();
  has_unanswered_ = false;
  forget_attempts();
  backend().state()->connect_errors.end();
  if (!std::exchange(served_, true)) note_served();
  for (const io::Datagram& datagram : received.datagrams) {
    backend().counters().traffic.received.add(datagram.bytes.size());
    note_bytes(0, datagram.bytes.size());
    table_.reply(path_, datagram.bytes);
  }
}

// The backend's host said that nothing listens there, so what was refused had no effect.
void Flow::on_error(int error) {
  event_.stop();
  socket_.close();
  backend().target()->skip_preferred();
  retry({.cause = base::connect_cause(error), .error = error}, Repeat::if_unsent);
}

bool Flow::is_stranded() const { return socket_ && !backend().is_up() && pool().routing().serving_weight > 0; }

void Flow::give_up(base::Cause /*cause*/) {
  if (has_unanswered_) listener().counters().dropped_datagrams.add();
  close();
}

void Flow::cut() {
  note_error("removed");
  close();
}

void Flow::close() {
  // Some protocols never answer.
  if (socket_ && !served_) note_served();
  cancel();
  event_.stop();
  socket_.close();
  unanswered_.clear();
  leave_backend();
  log_access(listener().context().access_log);
  table_.forget(path_);
  end();
}

}  // namespace ringway::proxy
