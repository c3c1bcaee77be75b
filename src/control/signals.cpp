// Reading signals from a signalfd.
#include "control/signals.h"

#include <sys/signalfd.h>

#include <csignal>
#include <system_error>

namespace ringway::control {
namespace {

sigset_t handled() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&set, number);
  return set;
}

io::Fd open_signalfd() {
  const sigset_t set = handled();
  io::Fd fd(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!fd) throw std::system_error(errno, std::generic_category(), "signalfd");
  return fd;
}

}  // namespace

void block_signals() {
  const sigset_t set = handled();
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // It comes if a writer opens the config file during the instant for which the watch holds a lease on it.
  std::signal(SIGIO, SIG_IGN);
}

Signals::Signals(io::Loop& loop, std::function<void(int signal)> on_signal)
    : fd_(open_signalfd()), watcher_(loop, fd_.get(), [this, on_signal = std::move(on_signal)](short) {
        signalfd_siginfo info{};
        if (::read(fd_.get(), &info, sizeof info) == sizeof info) on_signal(static_cast<int>(info.ssi_signo));
      }) {
  watcher_.watch(io::kReadable);
}

}  // namespace ringway::control
