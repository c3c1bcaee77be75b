#include "route/forwarding.h"

#include <algorithm>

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

// Moves a list's lines into `out`, ready for one more element. Many servers read only one line.
void take_list(http::Fields& fields, Name id, std::string& out) {
  out.clear();
  if (!fields.has(id)) return;
  for (const http::Field& field : fields) {
    if (field.id == id && !field.value.empty()) out.append(field.value).append(", ");
  }
  fields.remove(http::set_of(id));
}

}  // namespace

Forwarder::Result Forwarder::prepare(http::Request& request, const config::Listener& listener, const Peer& from) {
  const std::optional<base::Ip>& peer = from.ip;
  if (const int answer = count_hop(request)) return {answer, peer};

  http::Fields& fields = request.fields;
  std::optional<base::Ip> client = peer;
  const bool trusted = is_trusted(listener.trusted_proxies, peer);
  if (trusted) {
    client = find_client(listener.trusted_proxies, peer, fields);
    fields.remove(http::set_of(Name::x_real_ip));
  } else {
    fields.remove(kClientClaims);
  }

  name_peer(request, from);
  // Any listener may share its backends with one that checks certificates.
  if (!trusted || (listener.tls && !listener.tls->client_ca.text.empty())) name_certificate(fields, from);
  if (client) fields.add(Name::x_real_ip, "X-Real-IP", client == peer ? peer_ : client->format(client_storage_));
  if (!fields.has(Name::x_forwarded_proto))
    fields.add(Name::x_forwarded_proto, "X-Forwarded-Proto", from.secure ? "https" : "http");
  if (!fields.has(Name::x_forwarded_host) && !request.authority.empty()) {
    fields.add(Name::x_forwarded_host, "X-Forwarded-Host", request.authority);
  }
  return {0, client};
}

int Forwarder::count_hop(http::Request& request) {
  if (is_looping(request.fields)) return 508;
  const http::Field* limit = request.fields.find(Name::max_forwards);
  if (limit != nullptr && (request.method == "OPTIONS" || request.method == "TRACE")) {
    if (const auto hops = base::parse_integer<uint64_t>(limit->value)) {
      // Echoing a TRACE would show scripts the cookies that are hidden from them.
      if (*hops == 0) return request.method == "OPTIONS" ? 200 : 405;
      request.fields.remove(http::set_of(Name::max_forwards));
      request.fields.add(Name::max_forwards, "Max-Forwards", max_forwards_ = std::to_string(*hops - 1));
    }
  }
  request.fields.add(Name::via, "Via", kVia[static_cast<size_t>(request.version)]);
  return 0;
}

void Forwarder::name_peer(http::Request& request, const Peer& from) {
  const std::optional<base::Ip>& peer = from.ip;
  peer_ = peer ? peer->format(peer_storage_) : "unknown";

  if (peer) {
    take_list(request.fields, Name::x_forwarded_for, forwarded_for_);
    request.fields.add(Name::x_forwarded_for, "X-Forwarded-For", forwarded_for_.append(peer_));
  }

  take_list(request.fields, Name::forwarded, forwarded_);
  if (peer && !peer->is_v4()) {
    forwarded_.append("for=\"[").append(peer_).append("]\"");
  } else {
    forwarded_.append("for=").append(peer_);
  }
  // A valid authority holds no quote or backslash.
  if (!http::kTokenChars.has_all(request.authority)) {
    forwarded_.append(";host=\"").append(request.authority).append("\"");
  } else if (!request.authority.empty()) {
    forwarded_.append(";host=").append(request.authority);
  }
  request.fields.add(Name::forwarded, "Forwarded", forwarded_.append(from.secure ? ";proto=https" : ";proto=http"));
}

}  // namespace ringway::route
