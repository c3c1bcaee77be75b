// Driving c-ares from the loop's events and timers.
#include "control/resolver.h"

#include <ares.h>
#include <arpa/nameser.h>
#include <fmt/core.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace ringway::control {
namespace {

void require(int status) {
  if (status != ARES_SUCCESS) throw std::runtime_error(fmt::format("dns: {}", ares_strerror(status)));
}

Answer to_answer(int status, Records records) {
  records.normalise();
  if (!records.empty()) return {std::move(records)};
  if (status == ARES_SUCCESS) status = ARES_ENODATA;
  return {.error = ares_strerror(status), .absent = status == ARES_ENODATA || status == ARES_ENOTFOUND};
}

// c-ares does not tell when even the answer over TCP was cut short, so one that nearly fills a message is not trusted.
bool fills_a_message(const std::vector<base::Ip>& addresses) {
  const auto ipv4 = std::ranges::count_if(addresses, &base::Ip::is_v4);
  return ipv4 > 4000 || std::ssize(addresses) - ipv4 > 2300;
}

Answer read_addresses(int status, const ares_addrinfo* result) {
  Records records;
  for (const auto* node = result != nullptr ? result->nodes : nullptr; node != nullptr; node = node->ai_next) {
    records.addresses.push_back(node->ai_family == AF_INET
                                    ? base::Ip::of(reinterpret_cast<const sockaddr_in*>(node->ai_addr)->sin_addr)
                                    : base::Ip::of(reinterpret_cast<const sockaddr_in6*>(node->ai_addr)->sin6_addr));
  }
  if (fills_a_message(records.addresses)) return {.error = "The answer has over 4,000 A or 2,300 AAAA records"};
  return to_answer(status, std::move(records));
}

Answer read_services(int status, const unsigned char* message, int length) {
  ares_srv_reply* first = nullptr;
  if (status == ARES_SUCCESS) status = ares_parse_srv_reply(message, length, &first);
  const std::unique_ptr<void, void (*)(void*)> owner(first, ares_free_data);
  // c-ares has asked again over TCP, so this is a part of an answer that no message can hold.
  constexpr unsigned kTruncated = 0x02;
  if (status == ARES_SUCCESS && (message[2] & kTruncated) != 0) return {.error = "The answer is over 64 KiB"};
  Records records;
  for (const ares_srv_reply* reply = first; reply != nullptr; reply = reply->next) {
    records.services.push_back({reply->priority, reply->host, reply->port, reply->weight});
  }
  return to_answer(status, std::move(records));
}

void set_servers(ares_channel channel, const std::vector<base::Endpoint>& servers) {
  std::vector<ares_addr_port_node> nodes(servers.size());
  for (size_t i = 0; i < servers.size(); ++i) {
    const std::string_view bytes = servers[i].ip.bytes();
    nodes[i].next = i + 1 < nodes.size() ? &nodes[i + 1] : nullptr;
    nodes[i].family = servers[i].ip.is_v4() ? AF_INET : AF_INET6;
    std::memcpy(&nodes[i].addr, bytes.data(), bytes.size());
    nodes[i].udp_port = nodes[i].tcp_port = servers[i].port;
  }
  require(ares_set_servers_ports(channel, nodes.data()));
}

}  // namespace

struct Resolver::Lookup {
  static void on_addresses(void* self, int status, int /*timeouts*/, ares_addrinfo* result) {
    finish(self, status, read_addresses(status, result));
    if (result != nullptr) ares_freeaddrinfo(result);
  }

  static void on_services(void* self, int status, int /*timeouts*/, unsigned char* message, int length) {
    finish(self, status, read_services(status, message, length));
  }

  static void finish(void* self, int status, Answer answer) {
    const std::unique_ptr<Lookup> lookup(static_cast<Lookup*>(self));
    --lookup->resolver.under_way_;
    if (status == ARES_EDESTRUCTION) return;
    lookup->resolver.loop_.post([done = std::move(lookup->done), answer = std::move(answer)] { done(answer); });
  }

  Resolver& resolver;
  Done done;
};

Resolver::Resolver(io::Loop& loop, const config::Dns& settings)
    : loop_(loop), timer_(loop, [this] { process(ARES_SOCKET_BAD, 0); }), channel_(nullptr, ares_destroy) {
  static const int library_status = ares_library_init(ARES_LIB_INIT_ALL);
  require(library_status);
  ares_options options{};
  // The second try waits twice as long as the first, so together they take the timeout.
  options.tries = 2;
  options.timeout = static_cast<int>(std::max<int64_t>(settings.timeout.count() / 3, 1));
  options.sock_state_cb_data = this;
  options.sock_state_cb = [](void* self, int fd, int readable, int writable) {
    const int interest = (readable != 0 ? io::kReadable : 0) | (writable != 0 ? io::kWritable : 0);
    static_cast<Resolver*>(self)->watch(fd, static_cast<short>(interest));
  };
  ares_channel channel = nullptr;
  require(ares_init_options(&channel, &options, ARES_OPT_TRIES | ARES_OPT_TIMEOUTMS | ARES_OPT_SOCK_STATE_CB));
  channel_.reset(channel);
  if (!settings.servers.empty()) set_servers(channel, settings.servers);
}

Resolver::~Resolver() = default;

void Resolver::look_up(const std::string& name, Query query, Done done) {
  // Sockets close within their own events, so they are forgotten here instead.
  std::erase_if(sockets_, [](const auto& entry) { return !entry.second.open; });
  ++under_way_;
  auto* lookup = new Lookup{*this, std::move(done)};
  if (query == Query::services) {
    ares_search(channel_.get(), name.c_str(), ns_c_in, ns_t_srv, Lookup::on_services, lookup);
  } else {
    const int family = query == Query::ipv4 ? AF_INET : query == Query::ipv6 ? AF_INET6 : AF_UNSPEC;
    const ares_addrinfo_hints hints{.ai_flags = ARES_AI_NOSORT, .ai_family = family};
    ares_getaddrinfo(channel_.get(), name.c_str(), nullptr, &hints, Lookup::on_addresses, lookup);
  }
  set_timer();
}

void Resolver::watch(int fd, short interest) {
  Socket& socket = sockets_[fd];
  socket.resolver = this;
  socket.fd = fd;
  socket.open = interest != 0;
  if (!socket.open) return socket.event.stop();
  socket.event.watch<&Socket::on_ready>(loop_, fd, interest, socket);
}

void Resolver::process(int fd, short ready) {
  ares_process_fd(channel_.get(), (ready & io::kReadable) != 0 ? fd : ARES_SOCKET_BAD,
                  (ready & io::kWritable) != 0 ? fd : ARES_SOCKET_BAD);
  set_timer();
}

void Resolver::set_timer() {
  timeval wait{};
  if (ares_timeout(channel_.get(), nullptr, &wait) == nullptr) return timer_.cancel();
  timer_.start(base::Duration(wait.tv_sec * 1000 + wait.tv_usec / 1000 + 1));
}

}  // namespace ringway::control
