// The configuration as plain values, with every default. Members are named as in the file.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/endpoint.h"
#include "base/log.h"
#include "http/limits.h"
#include "io/tls_context.h"
#include "ring/placement.h"

namespace ringway::config {

using base::Duration;
using namespace std::chrono_literals;

enum class Protocol { http, tcp, udp };
constexpr auto kProtocolNames = std::to_array<std::string_view>({"http", "tcp", "udp"});

enum class BackendProtocol { http1, http2 };
enum class ProxyProtocol { v1, v2 };

// What the loader built from the settings beside it, and so takes no part in comparing them.
template <class Object>
struct Built {
  std::shared_ptr<const Object> object;

  const std::shared_ptr<const Object>& get() const { return object; }
  bool operator==(const Built&) const { return true; }
};

// A file with what it held, so that a renewed one makes a different configuration.
struct PemFile {
  std::string path;
  std::string text;

  bool operator==(const PemFile&) const = default;
};

struct Certificate {
  PemFile cert;
  PemFile key;
  Built<io::Identity> identity;

  bool operator==(const Certificate&) const = default;
};

struct ServerTls {
  enum class MinVersion { tls12, tls13 };
  enum class ClientAuth { required, optional };

  std::vector<Certificate> certificates;
  MinVersion min_version = MinVersion::tls12;
  PemFile client_ca;
  ClientAuth client_auth = ClientAuth::required;
  std::vector<std::string> alpn;
  Built<io::TlsServer> context;

  bool operator==(const ServerTls&) const = default;
};

struct ClientTls {
  bool verify = true;
  PemFile ca;
  std::string server_name;  // empty: each backend's own host name or address
  std::optional<Certificate> certificate;
  Built<io::TlsClient> context;

  bool operator==(const ClientTls&) const = default;
};

struct TrustedProxies {
  std::vector<base::Network> networks;
  bool unix_peers = false;  // the entry "unix"

  bool operator==(const TrustedProxies&) const = default;
};

struct ClientTimeouts {
  Duration request_head = 10s;
  Duration idle = 75s;   // between requests
  Duration stall = 60s;  // a client that stops sending its body or reading its response
  Duration tunnel = 1h;  // a WebSocket or TCP connection with no traffic
  Duration flow = 60s;   // a UDP flow with no traffic

  bool operator==(const ClientTimeouts&) const = default;
};

struct HeaderEdits {
  std::vector<std::string> remove;
  std::vector<std::pair<std::string, std::string>> set;  // each replaces every field of its name

  bool empty() const { return remove.empty() && set.empty(); }
  bool operator==(const HeaderEdits&) const = default;
};

struct Route {
  std::string host;         // in lower case: "a.example", "*.example", or empty for any; on tcp, the `sni`
  std::string path_prefix;  // in the form that http::normal_path gives, or empty for any
  std::string pool;
  HeaderEdits request_headers;
  HeaderEdits response_headers;

  bool operator==(const Route&) const = default;
};

struct ConnectionLimits {
  std::optional<unsigned> total;
  std::optional<unsigned> per_client;

  bool operator==(const ConnectionLimits&) const = default;
};

struct Listener {
  std::string name;
  base::Endpoint listen;
  Protocol protocol = Protocol::http;
  std::string pool;           // when no route matches; may be empty if there are routes
  std::vector<Route> routes;  // the first that matches wins
  HeaderEdits request_headers;
  HeaderEdits response_headers;
  std::optional<uint16_t> redirect_to_https;  // the port, for what no route matches
  std::optional<ServerTls> tls;
  bool proxy_protocol = false;
  TrustedProxies trusted_proxies;
  unsigned max_flows = 10'000;  // on each worker
  ClientTimeouts timeouts;
  http::Limits limits;           // for requests and for their responses
  ConnectionLimits connections;  // the file has these under `limits` too

  bool operator==(const Listener&) const = default;
};

struct KeyPart {
  enum class Kind { client_ip, cookie, header, query, path, uri, host, sni, random };

  Kind kind = Kind::client_ip;
  std::string name;  // of the cookie, header (in lower case) or query parameter

  bool operator==(const KeyPart&) const = default;
};

// One part, or several joined with "+".
using KeySource = std::vector<KeyPart>;

struct ClientPrefix {
  unsigned ipv4 = 32;
  unsigned ipv6 = 64;

  bool operator==(const ClientPrefix&) const = default;
};

struct Address {
  std::string host;  // a name to resolve, in which case `endpoint` holds only the port
  base::Endpoint endpoint;

  std::string to_string() const;
  bool operator==(const Address&) const = default;
};

enum class State : uint8_t { active, drain, disabled };

struct Backend {
  std::string name;
  Address address;
  double weight = 1;
  State state = State::active;
  std::optional<unsigned> max_active;  // none: the pool's
  uint32_t id = 0;                     // for haproxy; the loader fills in the default
  std::vector<int64_t> tokens;
  // These two are not in the file.
  uint32_t source = 0;  // the entry of Pool::discovery that found it, from 1; 0 if the file lists it
  uint32_t tier = 0;    // the rank of its SRV priority in that entry, from 0

  bool operator==(const Backend&) const = default;
};

// An entry of `backends` that stands for whatever DNS says.
struct Discovery {
  enum class Kind { dns, srv };

  Kind kind = Kind::dns;
  std::string host;
  uint16_t port = 0;  // for `dns`
  bool srv_weights = false;
  unsigned max_backends = 10'000;
  Backend each;  // the weight, state and max_active of what it finds

  // "dns:app.internal:8080", "srv:_http._tcp.app.internal"
  std::string to_string() const;
  bool operator==(const Discovery&) const = default;
};

struct StatusRange {
  int first = 0;
  int last = 0;

  bool operator==(const StatusRange&) const = default;
};

struct Health {
  enum class Type { tcp, http, grpc, send_expect, none };

  Type type = Type::tcp;
  Duration interval = 2s;
  Duration timeout = 1s;
  unsigned rise = 2;
  unsigned fall = 2;
  std::optional<uint16_t> port;
  std::string path = "/healthz";
  std::string host;  // empty: the backend's address
  std::vector<StatusRange> statuses{{200, 399}};
  std::string service;  // of a gRPC check; empty for the whole server
  std::string send;
  std::string expect;

  bool operator==(const Health&) const = default;
};

// Ejection on what traffic shows. Counts are of failures with no success between them; 0 turns one off.
struct Passive {
  unsigned connect_errors = 3;
  unsigned timeouts = 3;
  Duration duration = 10s;
  double max_ejected = 0.5;  // the share of the pool, rounded up

  bool operator==(const Passive&) const = default;
};

// A backend that goes down within `window` of coming back stays out, twice as long each time.
struct Flapping {
  Duration window = 1min;
  Duration max_backoff = 2min;  // 0 turns it off

  bool operator==(const Flapping&) const = default;
};

struct BackendTimeouts {
  Duration connect = 2s;
  Duration response_head = 60s;
  Duration response_body = 5min;  // a response body with no traffic

  bool operator==(const BackendTimeouts&) const = default;
};

struct Keepalive {
  Duration idle = 30s;
  unsigned max = 1024;  // idle connections per backend and worker; 0 turns reuse off

  bool operator==(const Keepalive&) const = default;
};

// For requests that a backend may have received: each request earns `ratio` of a retry, up to `burst` in hand.
struct RetryBudget {
  double ratio = 0.2;
  unsigned burst = 100;

  bool operator==(const RetryBudget&) const = default;
};

struct Retry {
  unsigned connects = 32;  // further backends to try after failed connects
  unsigned requests = 1;   // further backends to try for an idempotent request that one may have received
  RetryBudget budget;

  bool operator==(const Retry&) const = default;
};

enum class SameSite : uint8_t { lax, strict, none };

struct Pin {
  enum class When { issued, always, never };

  When when = When::issued;  // the loader makes it `never` where the default could have no effect
  std::string cookie;        // the loader fills in the default
  // Each of these overrides what is mirrored from the application's cookie.
  std::optional<std::string> domain;
  std::optional<std::string> path;
  std::optional<Duration> max_age;
  std::optional<bool> secure;
  std::optional<bool> http_only;
  std::optional<SameSite> same_site;
  // From `secret_file`. The first signs and all are accepted. An empty one stands for no secret.
  std::vector<std::string> secrets{""};

  bool operator==(const Pin&) const = default;
};

struct Drain {
  std::optional<Duration> deadline;
  Duration quiet = 5min;

  bool operator==(const Drain&) const = default;
};

struct Spill {
  double factor = 1.25;
  unsigned floor = 16;

  bool operator==(const Spill&) const = default;
};

// All for each backend, across the workers.
struct Capacity {
  unsigned max_active = 0;  // 0: no cap
  unsigned queue = 64;
  Duration wait = 1s;

  bool operator==(const Capacity&) const = default;
};

struct Tunnels {
  double rebalance = 0;  // how many that sit away from their owner to close each second
  bool close_when_down = false;

  bool operator==(const Tunnels&) const = default;
};

struct PreferenceHeader {
  std::string name = "X-Ringway-Preference";
  unsigned successors = 2;

  bool operator==(const PreferenceHeader&) const = default;
};

enum class WhenAllDown { fail, try_owner };

struct Pool {
  std::string name;
  std::vector<KeySource> key{{KeyPart{}}};
  ClientPrefix client_prefix;
  ring::Scheme ring;
  std::optional<PreferenceHeader> preference_header;
  bool strict = false;
  WhenAllDown when_all_down = WhenAllDown::fail;
  BackendProtocol protocol = BackendProtocol::http1;
  std::optional<ClientTls> tls;
  std::optional<ProxyProtocol> proxy_protocol;
  bool only_udp = false;  // not in the file: no other kind of listener leads here
  Health health;
  Passive passive;
  BackendTimeouts timeouts;
  Keepalive keepalive;
  Retry retry;
  Pin pin;
  Drain drain;
  Duration slow_start{};  // 0: off
  std::optional<Spill> spill;
  Capacity capacity;
  Flapping flapping;
  Tunnels tunnels;
  std::optional<double> max_moved;   // the largest share of keys that one reload may move
  std::vector<Backend> backends;     // in a running pool, with those that were discovered
  std::vector<Discovery> discovery;  // the file lists these among `backends`

  bool operator==(const Pool&) const = default;
};

// Whether connections that were opened for one would do for the other.
inline bool same_transport(const Pool& a, const Pool& b) {
  return a.only_udp == b.only_udp && a.protocol == b.protocol && a.tls == b.tls && a.proxy_protocol == b.proxy_protocol;
}

struct Admin {
  std::optional<base::Endpoint> listen = base::Endpoint{*base::Ip::parse("127.0.0.1"), 9901};  // none: "off"

  std::vector<std::string> tokens;  // from `token_file`; with none the port is read-only

  bool operator==(const Admin&) const = default;
};

struct AccessLog {
  enum class Format { json, text };

  std::string path;  // absolute, or empty for "stdout"
  Format format = Format::json;

  bool operator==(const AccessLog&) const = default;
};

struct Dns {
  std::vector<base::Endpoint> servers;  // empty: those of resolv.conf
  Duration refresh = 10s;
  Duration timeout = 2s;

  bool operator==(const Dns&) const = default;
};

struct Reload {
  Duration grace = 30s;  // for work on a removed listener or backend

  bool operator==(const Reload&) const = default;
};

struct Stop {
  Duration delay = 0s;  // from failing /ready until the listeners close
  Duration timeout = 30s;

  bool operator==(const Stop&) const = default;
};

// None: "auto".
struct Limits {
  std::optional<unsigned> connections;
  std::optional<uint64_t> memory;

  bool operator==(const Limits&) const = default;
};

struct Upgrade {
  Duration grace = 1h;  // for the old process's connections

  bool operator==(const Upgrade&) const = default;
};

struct Config {
  std::optional<unsigned> workers;  // none: "auto"
  bool watch = false;
  base::LogLevel log_level = base::LogLevel::info;
  Admin admin;
  std::optional<AccessLog> access_log;
  Dns dns;
  Reload reload;
  Stop stop;
  Upgrade upgrade;
  Limits limits;
  std::vector<Listener> listeners;
  std::vector<Pool> pools;

  bool operator==(const Config&) const = default;
};

std::vector<ring::Node> nodes_of(std::span<const Backend> backends);

// As written in the file: "cookie:sid", "host+path".
std::string to_string(const KeySource& source);

}  // namespace ringway::config
