#include "cli/demo_site.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <system_error>

#include "control/client.h"

namespace ringway::cli {
namespace {

using namespace std::chrono_literals;

const base::Endpoint& any_port() {
  static const base::Endpoint endpoint{*base::Ip::parse("127.0.0.1"), 0};
  return endpoint;
}

constexpr std::string_view kConfig = R"(# Saving this file reloads it.
watch: true
admin: {{listen: "{admin}"}}
listeners:
  ring: {{listen: "{ring}", pool: app}}
  modulo: {{listen: "{modulo}", pool: baseline}}
pools:
  app: &app
    key: [cookie:sid, client_ip]
    health: {{interval: 200ms}}
    backends:
{backends}  baseline:
    <<: *app
    ring: {{algorithm: modulo}}
)";

}  // namespace

DemoBackend::DemoBackend(io::Loop& loop, std::string name)
    : loop_(loop), name_(std::move(name)), endpoint_(any_port()) {
  start();
}

void DemoBackend::start() {
  const auto answer = [body = name_ + "\n"](const control::AdminRequest&, const control::Respond& respond) {
    respond(200, control::kPlainText, body);
  };
  auto sockets = std::make_shared<io::ListenSockets>(endpoint_, io::ListenSockets::Options{});
  endpoint_ = sockets->endpoint();
  server_ = std::make_unique<control::AdminServer>(loop_, std::vector<control::AdminRoute>{{"GET", "/", answer}});
  server_->listen(std::move(sockets));
}

DemoSite::DemoSite() : signals_(loop, [this](int /*signal*/) { interrupted_ = true; }) {}

DemoSite::~DemoSite() {
  if (proxy_ > 0) {
    ::kill(proxy_, SIGTERM);
    waitpid(proxy_, nullptr, 0);
  }
  std::error_code ignored;
  if (!directory_.empty()) std::filesystem::remove_all(directory_, ignored);
}

void DemoSite::start() {
  std::string pattern = std::filesystem::temp_directory_path() / "ringway-demo-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  directory_ = pattern;
  config_file = directory_ / "ringway.yaml";
  log_file = directory_ / "ringway.log";

  for (const char* name : {"a", "b", "c", "d", "e"}) backends.emplace_back(loop, name);
  {
    const io::ListenSockets first(any_port(), {}), second(any_port(), {}), third(any_port(), {});
    ring = first.endpoint();
    modulo = second.endpoint();
    admin = third.endpoint();
  }
  write_config();

  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  const io::Fd log(open(log_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  proxy_ = fork();
  if (proxy_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start the proxy");
  if (proxy_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(log.get(), STDERR_FILENO);
    execl(program.c_str(), program.c_str(), "run", "--config", config_file.c_str(), nullptr);
    _exit(1);
  }
  await("/ready", "ready");
}

void DemoSite::write_config() const {
  std::string list;
  for (const DemoBackend& backend : backends) {
    list += fmt::format("      {}- {{name: {}, address: \"{}\"}}\n", &backend == &backends.back() ? "# " : "",
                        backend.name(), backend.endpoint().to_string());
  }
  std::ofstream(config_file) << fmt::format(kConfig, fmt::arg("admin", admin.to_string()),
                                            fmt::arg("ring", ring.to_string()), fmt::arg("modulo", modulo.to_string()),
                                            fmt::arg("backends", list));
}

std::string DemoSite::get(const base::Endpoint& endpoint, std::string_view path, std::string_view cookie) {
  if (interrupted_) throw Interrupted{};
  http::Request request;
  request.method = "GET";
  request.target = path;
  if (!cookie.empty()) request.fields.add("Cookie", cookie);
  control::ApiResponse response = control::fetch(loop, endpoint, request);
  return !response.failure && response.status == 200 ? std::move(response.body) : "";
}

void DemoSite::await(std::string_view path, std::string_view text) {
  const base::Time limit = loop.now() + 20s;
  while (get(admin, path).find(text) == std::string::npos) {
    if (loop.now() > limit) throw std::runtime_error(fmt::format("the proxy's {} never showed {}", path, text));
    serve_for(20ms);
  }
}

void DemoSite::serve_for(base::Duration time) {
  io::FunctionTimer end(loop, [this] { loop.stop(); });
  end.start(time);
  loop.run();
  if (interrupted_) throw Interrupted{};
  if (waitpid(proxy_, nullptr, WNOHANG) == 0) return;
  proxy_ = 0;
  std::string last_line;
  std::ifstream log(log_file);
  for (std::string line; std::getline(log, line);) last_line = line;
  throw std::runtime_error("the proxy ended: " + last_line);
}

}  // namespace ringway::cli
