#include "control/successor.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

#include "base/log.h"
#include "control/flow_passing.h"
#include "control/outcome.h"

namespace ringway::control {
namespace {

// Far longer than the largest file takes, and shorter than a command waits.
constexpr std::chrono::seconds kStartLimit{30};

std::pair<io::Fd, io::Fd> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a link to the new process");
  }
  return {io::Fd(ends[0]), io::Fd(ends[1])};
}

std::vector<int> descriptors_in(const Handover& handover) {
  std::vector<int> fds{handover.control, handover.flows};
  for (const Handover::Sockets& sockets : handover.sockets)
    fds.insert(fds.end(), sockets.fds.begin(), sockets.fds.end());
  for (const Handover::Elder& elder : handover.elders) fds.push_back(elder.link);
  return fds;
}

pid_t spawn(Launch launch, const Handover& handover, int link) {
  std::string variable = fmt::format("{}={}", kUpgradeVariable, link);
  std::vector<char*> environment{variable.data()};
  for (char** each = environ; *each != nullptr; ++each) {
    // It would tell the new process that the watchdog is not meant for it.
    if (!std::string_view(*each).starts_with("WATCHDOG_PID=")) environment.push_back(*each);
  }
  environment.push_back(nullptr);
  std::string command = "run";
  std::string option = "--config";
  const std::array<char*, 5> arguments{launch.program.data(), command.data(), option.data(), launch.config_file.data()};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Onto itself, a descriptor loses its close-on-exec flag, and only in the child.
  int error = posix_spawn_file_actions_adddup2(&actions, link, link);
  for (const int fd : descriptors_in(handover)) {
    if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, fd, fd);
  }
  pid_t child = 0;
  if (error == 0) error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + launch.program);
  return child;
}

}  // namespace

Successor::Successor(io::Loop& loop, const Launch& launch, Handover handover, Events events)
    : events_(std::move(events)), timer_(loop, [this] { on_timer(); }) {
  auto [link, their_link] = socket_pair(SOCK_STREAM);
  auto [flows, their_flows] = socket_pair(SOCK_SEQPACKET);
  handover.flows = their_flows.get();
  child_ = spawn(launch, handover, their_link.get());
  flows_ = std::move(flows);
  link_.emplace(loop, std::move(link), std::bind_front(&Successor::on_line, this), [this] { on_end(); });
  link_->send(write_message(handover));
  timer_.start(kStartLimit);
}

// Its id may not be known yet, and it would take a link that merely ends for a crash, and carry on.
void Successor::dismiss() {
  link_->send(fmt::format("{}\n", kStopLine));
  signal(SIGTERM);
}

void Successor::report(const Report& report) {
  if (!link_->has_output()) link_->send(write_message(report));
}

void Successor::give(const std::vector<proxy::FlowRecord>& flows) {
  if (const size_t lost = flows.size() - send_flows(flows_, flows)) {
    base::log(base::LogLevel::warning, "{} UDP flows could not be handed over", lost);
  }
  flows_.close();
}

void Successor::on_line(const std::string& line) try {
  if (line == kStopLine) return events_.on_stop();
  if (hello_.pid != 0) return conclude(outcome_from_json(line).value().problems);
  hello_ = read_message<Hello>(line);
} catch (const std::exception&) {
  signal(SIGKILL);
  conclude({"the new process's answer cannot be read"});
}

void Successor::on_end() {
  if (problems_) return;
  conclude(
      {fmt::format("the new process {} before it was ready; the log may say why", hello_.pid == 0 ? reap() : "ended")});
}

void Successor::on_timer() {
  signal(SIGKILL);
  conclude({fmt::format("the new process was not ready within {} seconds", kStartLimit.count())});
}

void Successor::conclude(std::vector<std::string> problems) {
  if (problems_) return;
  problems_ = problems;
  timer_.cancel();
  reap();
  timer_.loop().post([done = events_.on_started, problems = std::move(problems)] { done(problems); });
}

// While its end of the link is open, the number is still that process's.
void Successor::signal(int number) const {
  if (hello_.pid > 0 && !link_->ended()) kill(hello_.pid, number);
}

// Returns how the child ended.
std::string Successor::reap() {
  if (child_ == 0) return {};
  kill(child_, SIGKILL);
  int status = 0;
  waitpid(std::exchange(child_, 0), &status, 0);
  return WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                           : fmt::format("was ended by signal {}", WTERMSIG(status));
}

}  // namespace ringway::control
