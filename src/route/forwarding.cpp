#include "route/forwarding.h"

#include "http/grammar.h"
#include "route/client.h"

namespace ringway::route {
namespace {

using http::Name;

constexpr unsigned kMostPasses = 10;
// In the order of http::Version.
constexpr auto kVia = std::to_array<std::string_view>({"1.0 ringway", "1.1 ringway", "2 ringway"});
constexpr http::NameSet kClientClaims = http::set_of(Name::forwarded, Name::x_forwarded_for, Name::x_forwarded_host,
                                                     Name::x_forwarded_proto, Name::x_forwarded_other, Name::x_real_ip);

bool is_looping(const http::Fields& fields) {
  if (!fields.has(Name::via)) return false;
  unsigned passes = 0;
  for (const http::Field& field : fields) {
    if (field.id != Name::via) continue;
    http::for_each_element(field.value, [&](std::string_view hop) { passes += hop.ends_with(" ringway") ? 1 : 0; });
  }
  return passes >= kMostPasses;
}

// RFC 9440. Only the handshake may say which certificate the client has.
void name_certificate(http::Fields& fields, const Peer& peer) {
  fields.remove(http::set_of(Name::client_cert));
  if (peer.details && !peer.details->certificate.empty()) fields.add("Client-Cert", peer.details->certificate);
}

// Adds fields as whole lines that lie one after another, so that HTTP/1 sends them in one copy.
class Lines {
 public:
  // Makes room for all that `prepare` adds.
  Lines(http::Request& request, std::string& storage) : fields_(request.fields) {
    constexpr size_t kNamesAndAddresses = 512;
    size_t most = kNamesAndAddresses + 2 * request.authority.size();
    if (fields_.has_any(http::set_of(Name::forwarded, Name::x_forwarded_for))) {
      for (const http::Field& field : fields_) most += field.value.size() + 2;
    }
    if (storage.size() < most) storage.resize(most);
    at_ = storage.data();
  }

  [[gnu::always_inline]] void add(Name id, std::string_view name, std::string_view value) {
    begin(id, name);
    put(value);
    end();
  }
  // Gathers a list's lines, ready for one more element. Many servers read only one line.
  [[gnu::always_inline]] void extend(Name id, std::string_view name) {
    begin(id, name);
    if (!fields_.has(id)) return;
    for (const http::Field& field : fields_) {
      if (field.id == id && !field.value.empty()) put(field.value, ", ");
    }
    fields_.remove(http::set_of(id));
  }
  template <class... Parts>
  [[gnu::always_inline]] void put(const Parts&... parts) {
    ((at_ = base::put(at_, parts)), ...);
  }
  [[gnu::always_inline]] void end() {
    fields_.add(id_, name_, {name_.end() + 2, at_}, true);
    put("\r\n");
  }

 private:
  [[gnu::always_inline]] void begin(Name id, std::string_view name) {
    id_ = id;
    name_ = {at_, name.size()};
    put(name, ": ");
  }

  http::Fields& fields_;
  char* at_;
  std::string_view name_;
  Name id_{};
};

// Returns the status with which the request ends here, or 0.
int count_hop(http::Request& request, Lines& lines) {
  if (is_looping(request.fields)) return 508;
  const http::Field* limit = request.fields.find(Name::max_forwards);
  if (limit != nullptr && (request.method == "OPTIONS" || request.method == "TRACE")) {
    if (const auto hops = base::parse_integer<uint64_t>(limit->value)) {
      // Echoing a TRACE would show scripts the cookies that are hidden from them.
      if (*hops == 0) return request.method == "OPTIONS" ? 200 : 405;
      request.fields.remove(http::set_of(Name::max_forwards));
      lines.add(Name::max_forwards, "Max-Forwards", std::to_string(*hops - 1));
    }
  }
  lines.add(Name::via, "Via", kVia[static_cast<size_t>(request.version)]);
  return 0;
}

void name_peer(const Peer& from, std::string_view address, std::string_view authority, Lines& lines) {
  if (from.ip) {
    lines.extend(Name::x_forwarded_for, "X-Forwarded-For");
    lines.put(address);
    lines.end();
  }
  lines.extend(Name::forwarded, "Forwarded");
  from.ip && !from.ip->is_v4() ? lines.put("for=\"[", address, "]\"") : lines.put("for=", address);
  // A valid authority holds no quote or backslash.
  if (!http::kTokenChars.has_all(authority)) {
    lines.put(";host=\"", authority, "\"");
  } else if (!authority.empty()) {
    lines.put(";host=", authority);
  }
  from.secure ? lines.put(";proto=https") : lines.put(";proto=http");
  lines.end();
}

}  // namespace

Forwarder::Result Forwarder::prepare(http::Request& request, const config::Listener& listener, const Peer& from) {
  const std::optional<base::Ip>& peer = from.ip;
  Lines lines(request, storage_);
  if (const int answer = count_hop(request, lines)) return {answer, peer};

  http::Fields& fields = request.fields;
  std::optional<base::Ip> client = peer;
  const bool trusted = is_trusted(listener.trusted_proxies, peer);
  if (trusted) {
    client = find_client(listener.trusted_proxies, peer, fields);
    fields.remove(http::set_of(Name::x_real_ip));
  } else {
    fields.remove(kClientClaims);
  }

  base::Ip::Text text;
  const std::string_view address = peer ? peer->format(text) : "unknown";
  name_peer(from, address, request.authority, lines);
  // Any listener may share its backends with one that checks certificates.
  if (!trusted || (listener.tls && !listener.tls->client_ca.text.empty())) name_certificate(fields, from);
  if (client) lines.add(Name::x_real_ip, "X-Real-IP", client == peer ? address : client->format(text));
  if (!fields.has(Name::x_forwarded_proto)) {
    lines.add(Name::x_forwarded_proto, "X-Forwarded-Proto", from.secure ? "https" : "http");
  }
  if (!fields.has(Name::x_forwarded_host) && !request.authority.empty()) {
    lines.add(Name::x_forwarded_host, "X-Forwarded-Host", request.authority);
  }
  return {0, client};
}

}  // namespace ringway::route
