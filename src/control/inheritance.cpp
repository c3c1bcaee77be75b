#include "control/inheritance.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <system_error>

#include "base/text.h"
#include "control/process.h"
#include "control/systemd.h"

namespace ringway::control {
namespace {

using Origin = io::ListenSockets::Origin;

io::Fd adopt(int fd) {
  if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), kUpgradeVariable);
  return io::Fd(fd);
}

std::shared_ptr<io::ListenSockets> adopt(const std::vector<int>& numbers, Origin origin) try {
  return std::make_shared<io::ListenSockets>(std::vector<io::Fd>(numbers.begin(), numbers.end()), origin);
} catch (const std::system_error& error) {
  throw std::runtime_error(fmt::format("the inherited descriptor {} is no listening TCP, UDP or Unix socket: {}",
                                       numbers.front(), error.code().message()));
}

// systemd sees a process end only if it is its own child, which an orphan becomes.
void become_orphan() {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (child > 0) _exit(0);
}

void send_all(const io::Fd& link, std::string_view line) { ::send(link.get(), line.data(), line.size(), MSG_NOSIGNAL); }

// Only kStopLine may follow it before it is answered.
std::string receive_line(const io::Fd& link) {
  std::string line;
  while (!line.ends_with('\n')) {
    std::array<char, 16384> space;
    const ssize_t size = ::recv(link.get(), space.data(), space.size(), 0);
    if (size <= 0) throw std::runtime_error("the old process has gone");
    line.append(space.data(), static_cast<size_t>(size));
  }
  if (line.find('\n') + 1 != line.size()) throw std::runtime_error("the old process has given up the upgrade");
  return line;
}

}  // namespace

void Inheritance::receive() {
  const char* number = std::getenv(kUpgradeVariable);
  if (number == nullptr) {
    for (const int fd : activated_sockets()) sockets.push_back(adopt({fd}, Origin::service_manager));
    return;
  }
  link = adopt(base::parse_integer<int>(number).value_or(-1));
  unsetenv(kUpgradeVariable);
  become_orphan();
  send_all(link, write_message(Hello{getpid(), std::string(version())}));

  auto handover = read_message<Handover>(receive_line(link));
  flows = adopt(handover.flows);
  control = adopt({handover.control}, Origin::proxy);
  for (const auto& [fds, activated] : handover.sockets) {
    sockets.push_back(adopt(fds, activated ? Origin::service_manager : Origin::proxy));
  }
  elders = std::move(handover.elders);
  for (const Handover::Elder& elder : elders) fcntl(elder.link, F_SETFD, FD_CLOEXEC);
  memories = std::move(handover.memories);
}

void Inheritance::decline(const std::vector<std::string>& problems) const {
  if (link) send_all(link, to_json(Outcome{problems}));
}

}  // namespace ringway::control
