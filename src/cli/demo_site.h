// What the demo runs: built-in backends, a configuration file, and `ringway run` as a child process.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "control/admin_server.h"
#include "control/signals.h"

namespace ringway::cli {

// Answers with its name.
class DemoBackend {
 public:
  DemoBackend(io::Loop& loop, std::string name);

  void start();
  void kill() { server_.reset(); }
  const std::string& name() const { return name_; }
  const base::Endpoint& endpoint() const { return endpoint_; }

 private:
  io::Loop& loop_;
  std::string name_;
  base::Endpoint endpoint_;
  std::unique_ptr<control::AdminServer> server_;
};

class DemoSite {
 public:
  // Thrown by whatever waits, once the user has asked to stop.
  struct Interrupted {};

  DemoSite();
  DemoSite(const DemoSite&) = delete;
  ~DemoSite();

  void start();
  // The body of a 200 response, or empty. The backends serve meanwhile.
  std::string get(const base::Endpoint& endpoint, std::string_view path, std::string_view cookie = {});
  // Until the admin port's page holds this text. Throws std::runtime_error if it does not come.
  void await(std::string_view path, std::string_view text);
  // Throws std::runtime_error if the proxy has ended.
  void serve_for(base::Duration time);

  io::Loop loop;
  std::vector<DemoBackend> backends;  // the last is a spare, which is not in the pools
  base::Endpoint ring;
  base::Endpoint modulo;
  base::Endpoint admin;
  std::filesystem::path config_file;
  std::filesystem::path log_file;

 private:
  void write_config() const;

  std::filesystem::path directory_;
  pid_t proxy_ = 0;
  bool interrupted_ = false;
  control::Signals signals_;
};

}  // namespace ringway::cli
