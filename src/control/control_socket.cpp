// The places for a control socket, and which of them can be trusted.
#include "control/control_socket.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "ring/format.h"

namespace ringway::control {
namespace {

namespace fs = std::filesystem;

// Made by the service manager or the administrator, never here.
constexpr std::string_view kSystemDirectory = "/run/ringway";

// In order of preference.
std::vector<fs::path> places(const std::string& config_file) {
  const std::string name =
      fmt::format("{:016x}.sock", ring::hash_key(fs::absolute(config_file).lexically_normal().native()));
  std::vector<fs::path> all;
  const auto add = [&](const fs::path& directory) {
    const fs::path path = directory / name;
    const bool fits = path.is_absolute() && path.native().size() <= base::Endpoint::kMaxPathBytes;
    if (fits && std::ranges::count(all, path) == 0) all.push_back(path);
  };
  add(kSystemDirectory);
  if (const char* runtime = std::getenv("XDG_RUNTIME_DIR")) add(fs::path(runtime) / "ringway");
  // The usual value of that variable, which cron and sudo do not pass on.
  add(fmt::format("/run/user/{}/ringway", geteuid()));
  add(fmt::format("/tmp/ringway-{}", geteuid()));
  return all;
}

// Whether nobody else can have put a socket there.
bool is_own(const fs::path& directory) {
  struct stat status{};
  // systemd makes the system directory a symlink, where only root can make one.
  const auto look = directory == kSystemDirectory ? ::stat : ::lstat;
  return look(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// 0 if a proxy that can be trusted listens there, or else an errno.
int knock(const fs::path& path) {
  const fs::path directory = path.parent_path();
  if (::access(directory.c_str(), F_OK) != 0) return errno;
  if (directory != kSystemDirectory && !is_own(directory)) return EPERM;
  return io::knock({.path = path});
}

}  // namespace

std::shared_ptr<const io::ListenSockets> open_control_socket(const std::string& config_file) {
  const std::vector<fs::path> paths = places(config_file);
  for (const fs::path& path : paths) {
    if (knock(path) != 0) continue;
    throw std::runtime_error(
        fmt::format("a proxy is already running with {} (its control socket is {})", config_file, path.native()));
  }
  for (const fs::path& path : paths) {
    const fs::path directory = path.parent_path();
    if (directory != kSystemDirectory) ::mkdir(directory.c_str(), S_IRWXU);
    if (!is_own(directory) || ::access(directory.c_str(), W_OK) != 0) continue;
    try {
      return std::make_shared<io::ListenSockets>(base::Endpoint{.path = path},
                                                 io::ListenSockets::Options{.unix_mode = S_IRUSR | S_IWUSR});
    } catch (const std::system_error& error) {
      throw std::system_error(error.code(), "cannot open the control socket " + path.native());
    }
  }
  throw std::runtime_error(fmt::format(
      "no place for the control socket: {} or {} must be a directory that this user owns and nobody else can write "
      "to, or XDG_RUNTIME_DIR must name one",
      kSystemDirectory, paths.back().parent_path().native()));
}

base::Endpoint find_control_socket(const std::string& config_file) {
  std::string looked;
  for (const fs::path& path : places(config_file)) {
    const int error = knock(path);
    if (error == 0) return {.path = path};
    looked +=
        fmt::format("{}{} ({})", looked.empty() ? "" : ", ", path.native(), std::generic_category().message(error));
  }
  throw std::runtime_error(fmt::format("found no proxy running with {}; looked for its control socket at {}",
                                       fs::absolute(config_file).native(), looked));
}

bool is_own_user_or_root(int fd) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (peer.uid == geteuid() || peer.uid == 0);
}

}  // namespace ringway::control
