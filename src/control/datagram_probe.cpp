// One datagram out, and any that holds the expected text back.
#include "control/datagram_probe.h"

#include <cerrno>

namespace ringway::control {

DatagramProbe::DatagramProbe(io::Loop& loop, const wire::Dial& dial, Done done)
    : Probe(loop, dial.timeout, std::move(done)),
      target_(dial.target),
      expect_(dial.pool.health.expect),
      socket_(io::connect_datagram_socket(target_->endpoints[target_->preferred])),
      failure_(loop, [this] { fail(error_); }) {
  const io::Datagram question{{}, dial.pool.health.send};
  error_ = socket_ ? io::send_datagrams(socket_, {&question, 1}).error : errno;
  error_ != 0 ? failure_.start({}) : event_.watch<&DatagramProbe::on_ready>(loop, socket_.get(), io::kReadable, *this);
}

void DatagramProbe::on_ready(short /*ready*/) {
  const io::Received received = io::receive_datagrams(socket_.get());
  if (received.error != 0) return fail(received.error);
  for (const io::Datagram& datagram : received.datagrams) {
    if (datagram.bytes.find(expect_) != std::string_view::npos) return report({CheckResult::Kind::passed});
  }
}

void DatagramProbe::fail(int error) {
  target_->skip_preferred();
  report(result_of({.cause = base::connect_cause(error), .error = error}));
}

void DatagramProbe::close() {
  failure_.cancel();
  event_.stop();
  socket_.close();
}

}  // namespace ringway::control
