// The configuration as plain values, with every default. Members are named as in the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/endpoint.h"
#include "base/log.h"
#include "http/limits.h"
#include "ring/placement.h"

namespace ringway::config {

using base::Duration;
using namespace std::chrono_literals;

enum class Protocol { http, tcp };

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

  bool operator==(const ClientTimeouts&) const = default;
};

struct Listener {
  std::string name;
  base::Endpoint listen;
  Protocol protocol = Protocol::http;
  std::string pool;
  TrustedProxies trusted_proxies;
  ClientTimeouts timeouts;
  http::Limits limits;  // for requests and for their responses

  bool operator==(const Listener&) const = default;
};

struct KeyPart {
  enum class Kind { client_ip, cookie, header, query, path, uri, host, random };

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

struct Backend {
  std::string name;
  Address address;
  double weight = 1;

  bool operator==(const Backend&) const = default;
};

struct StatusRange {
  int first = 0;
  int last = 0;

  bool operator==(const StatusRange&) const = default;
};

struct Health {
  enum class Type { tcp, http, send_expect, none };

  Type type = Type::tcp;
  Duration interval = 2s;
  Duration timeout = 1s;
  unsigned rise = 2;
  unsigned fall = 2;
  std::optional<uint16_t> port;
  std::string path = "/healthz";
  std::string host;  // empty: the backend's address
  std::vector<StatusRange> statuses{{200, 399}};
  std::string send;
  std::string expect;

  bool operator==(const Health&) const = default;
};

// Ejection on what traffic shows. Counts are of failures with no success between them; 0 turns one off.
struct Passive {
  unsigned connect_errors = 3;
  unsigned timeouts = 3;
  Duration duration = 10s;

  bool operator==(const Passive&) const = default;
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

struct Retry {
  unsigned connects = 32;  // further backends to try after failed connects
  unsigned requests = 1;   // further backends to try for an idempotent request that one may have received

  bool operator==(const Retry&) const = default;
};

enum class WhenAllDown { fail, try_owner };

struct Pool {
  std::string name;
  std::vector<KeySource> key{{KeyPart{}}};
  ClientPrefix client_prefix;
  ring::Scheme ring;
  bool strict = false;
  WhenAllDown when_all_down = WhenAllDown::fail;
  Health health;
  Passive passive;
  BackendTimeouts timeouts;
  Keepalive keepalive;
  Retry retry;
  std::vector<Backend> backends;

  bool operator==(const Pool&) const = default;
};

struct Admin {
  std::optional<base::Endpoint> listen = base::Endpoint{*base::Ip::parse("127.0.0.1"), 9901};  // none: "off"

  bool operator==(const Admin&) const = default;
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

struct Config {
  std::optional<unsigned> workers;  // none: "auto"
  bool watch = false;
  base::LogLevel log_level = base::LogLevel::info;
  Admin admin;
  Dns dns;
  Reload reload;
  Stop stop;
  std::vector<Listener> listeners;
  std::vector<Pool> pools;

  bool operator==(const Config&) const = default;
};

// As written in the file: "cookie:sid", "host+path".
std::string to_string(const KeySource& source);

}  // namespace ringway::config
