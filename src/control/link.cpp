#include "control/link.h"

#include <sys/socket.h>

#include <array>

#include "base/text.h"

namespace ringway::control {

Link::Link(io::Loop& loop, io::Fd fd, std::function<void(const std::string&)> on_line, std::function<void()> on_end)
    : loop_(loop),
      fd_(std::make_shared<io::Fd>(std::move(fd))),
      on_line_(std::move(on_line)),
      on_end_(std::move(on_end)) {
  flush();
}

void Link::send(std::string_view line) {
  if (ended()) return;
  output_ += line;
  flush();
}

// An error drops all the output, and shows as the end of the input.
void Link::flush() {
  const ssize_t sent = output_.empty() ? 0 : ::send(fd(), output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0 || errno != EAGAIN) output_.erase(0, static_cast<size_t>(sent));
  event_.watch<&Link::on_ready>(loop_, fd(), output_.empty() ? io::kReadable : io::kReadable | io::kWritable, *this);
}

void Link::on_ready(short ready) {
  if ((ready & io::kWritable) != 0) flush();
  std::array<char, 16384> space;
  const ssize_t size = ::recv(fd(), space.data(), space.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) {
    event_.stop();
    return on_end_();
  }
  for (std::string_view rest(space.data(), static_cast<size_t>(size)); !rest.empty();) {
    const bool completes_line = rest.find('\n') != std::string_view::npos;
    input_ += base::take_until(rest, '\n');
    if (completes_line) on_line_(std::exchange(input_, {}));
  }
}

}  // namespace ringway::control
