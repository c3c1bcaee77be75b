// The keys of `tls`.
#include "config/tls.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "base/text.h"
#include "config/addresses.h"
#include "config/bounds.h"
#include "config/encoding.h"
#include "config/file.h"
#include "config/mapping.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 2> kVersions{"1.2", "1.3"};
constexpr std::array<std::string_view, 2> kClientAuth{"required", "optional"};
constexpr size_t kMaxPemBytes = 4 * kMiB;

std::optional<PemFile> pem_file(const Value& value) {
  const std::string_view written = value.text();
  if (written.empty() || base::printable(written) != written) return value.expected("the path of a PEM file");
  const std::string path = absolute_path(value, written);
  if (!value.context().open_files) return PemFile{path};
  const FileContents contents = read_file(path, kMaxPemBytes + 1);
  if (!contents.error.empty()) return value.reject(fmt::format("cannot read {}: {}", path, contents.error));
  if (contents.bytes.empty()) return value.reject(fmt::format("{} is empty", path));
  if (contents.bytes.size() > kMaxPemBytes)
    return value.reject(fmt::format("{} is larger than the limit of 4 MiB", path));
  return PemFile{path, plain_text(contents.bytes)};
}

// Does nothing if `value` has had a problem since there were `problems`.
template <class Object, class... Args>
void build(Built<Object>& built, const Value& value, size_t problems, std::string_view files, Args&&... args) try {
  if (value.context().open_files && value.context().problems.size() == problems)
    built.object = std::make_shared<Object>(std::forward<Args>(args)...);
} catch (const std::runtime_error& error) {
  value.reject(fmt::format("{}: {}", files, error.what()));
}

void read_certificate(Mapping& keys, Certificate& certificate) {
  const size_t problems = keys.value().context().problems.size();
  const auto cert = keys.require("cert", certificate.cert, pem_file);
  const bool separate = keys.mentions("key");
  keys.read("key", certificate.key, pem_file);
  if (!cert) return;
  const std::string files = certificate.cert.path + (separate ? " with " + certificate.key.path : "");
  build(certificate.identity, *cert, problems, files, certificate.cert.text,
        (separate ? certificate.key : certificate.cert).text);
}

std::optional<std::string> protocol_name(const Value& value) {
  if (value.text().empty() || value.text().size() > 255) return value.expected("a protocol name of 1 to 255 bytes");
  return std::string(value.text());
}

void read_server(Mapping& keys, ServerTls& tls) {
  keys.require("certificates", tls.certificates, list_of(section(read_certificate)));
  keys.read("min_version", tls.min_version, one_of<ServerTls::MinVersion>(kVersions));
  keys.read("client_ca", tls.client_ca, pem_file);
  const auto auth = keys.read("client_auth", tls.client_auth, one_of<ServerTls::ClientAuth>(kClientAuth));
  if (auth && !keys.mentions("client_ca")) auth->reject("client certificates need client_ca to be checked against");
  keys.read("alpn", tls.alpn, list_of(protocol_name));
}

std::optional<std::string> server_name(const Value& value) {
  if (value.text().starts_with('*')) return value.expected("one host name");
  return host_pattern(value);
}

void read_client(Mapping& keys, ClientTls& tls) {
  keys.read("verify", tls.verify, boolean);
  const auto ca = keys.read("ca", tls.ca, pem_file);
  if (ca && !tls.verify) ca->reject(R"(has no effect with "verify: false"; remove one)");
  keys.read("server_name", tls.server_name, server_name);
  keys.read("certificate", tls.certificate, section(read_certificate));
}

}  // namespace

std::optional<ServerTls> server_tls(const Value& value, Protocol protocol) {
  const size_t problems = value.context().problems.size();
  ServerTls tls = *section(read_server)(value);
  if (protocol == Protocol::http) {
    for (const std::string& name : tls.alpn) {
      if (name != "h2" && name != "http/1.1" && name != "http/1.0") {
        value.reject(
            fmt::format("an http listener cannot speak {}; alpn may list h2, http/1.1 and http/1.0", quote(name)));
      }
    }
    if (tls.alpn.empty()) tls.alpn = {"h2", "http/1.1", "http/1.0"};
  }
  io::TlsServer::Options options{{},
                                 tls.client_ca.text,
                                 tls.client_auth == ServerTls::ClientAuth::required,
                                 tls.min_version == ServerTls::MinVersion::tls13,
                                 tls.alpn};
  for (const Certificate& certificate : tls.certificates) options.identities.push_back(certificate.identity.get());
  build(tls.context, value, problems, tls.client_ca.path, std::move(options));
  return tls;
}

std::optional<ClientTls> client_tls(const Value& value) {
  const size_t problems = value.context().problems.size();
  ClientTls tls;
  if (!value.is(Node::Kind::scalar)) {
    tls = *section(read_client)(value);
  } else if (!boolean(value).value_or(false)) {
    return std::nullopt;
  }
  const io::TlsClient::Options options{tls.verify, tls.ca.text,
                                       tls.certificate ? tls.certificate->identity.get() : nullptr};
  build(tls.context, value, problems, tls.ca.path, options);
  return tls;
}

}  // namespace ringway::config
