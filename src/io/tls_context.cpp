#include "io/tls_context.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <ctime>
#include <ranges>
#include <stdexcept>

#include "base/text.h"
#include "io/ticket_keys.h"

namespace ringway::io {
namespace {

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};
template <class Object, auto Free>
using Owned = std::unique_ptr<Object, Deleter<Free>>;

void free_certificates(STACK_OF(X509) * stack) { sk_X509_pop_free(stack, X509_free); }
using Certificates = Owned<STACK_OF(X509), free_certificates>;

// Forward secrecy and AEAD only. TLS 1.3 has nothing else.
constexpr const char* kCiphers = "ECDHE+AESGCM:ECDHE+CHACHA20";
// The names of authorities are only a hint to clients, and a long list of them would fail every handshake.
constexpr int kMostAuthorityNameBytes = 16 * 1024;

void require(bool succeeded, std::string_view what) {
  if (!succeeded) throw std::runtime_error(fmt::format("{}: {}", what, take_openssl_error()));
}

Owned<BIO, BIO_free> reader(const std::string& text) {
  ERR_clear_error();
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// OpenSSL would otherwise prompt on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Certificates read_certificates(const std::string& pem) {
  Certificates all(sk_X509_new_null());
  const auto input = reader(pem);
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, no_password, nullptr)) {
    sk_X509_push(all.get(), certificate);
  }
  require(ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE, "a certificate is damaged");
  ERR_clear_error();
  if (sk_X509_num(all.get()) == 0) throw std::runtime_error("there is no certificate in PEM form");
  return all;
}

std::vector<std::string> names_of(X509* certificate) {
  std::vector<std::string> names;
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> alternatives(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int i = 0; i < sk_GENERAL_NAME_num(alternatives.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(alternatives.get(), i);
    if (name->type != GEN_DNS) continue;
    names.push_back(base::lower_case({reinterpret_cast<const char*>(ASN1_STRING_get0_data(name->d.dNSName)),
                                      static_cast<size_t>(ASN1_STRING_length(name->d.dNSName))}));
  }
  std::array<char, 256> common{};
  if (names.empty() &&
      X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, common.data(), common.size()) > 0) {
    names.push_back(base::lower_case(common.data()));
  }
  return names;
}

// OpenSSL only warns, and a peer that asked over and over without reading would pile up warnings without limit.
void end_on_renegotiation(const SSL* connection, int event, int alert) {
  if (event != SSL_CB_WRITE_ALERT || (alert & 0xFF) != SSL_AD_NO_RENEGOTIATION) return;
  SSL_set_shutdown(const_cast<SSL*>(connection), SSL_RECEIVED_SHUTDOWN);
  // Or it would pass for a clean end.
  ERR_raise(ERR_LIB_SSL, SSL_R_NO_RENEGOTIATION);
}

ContextHandle make_context(const SSL_METHOD* method) {
  ContextHandle context(SSL_CTX_new(method), SSL_CTX_free);
  require(context && SSL_CTX_set_cipher_list(context.get(), kCiphers) == 1, "cannot set up TLS");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_info_callback(context.get(), end_on_renegotiation);
  // Idle connections keep no buffers, and a whole read is taken in one piece.
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

void trust(SSL_CTX* context, const std::string& pem, bool name_to_clients) {
  const Certificates authorities = read_certificates(pem);
  int name_bytes = 0;
  for (int i = 0; i < sk_X509_num(authorities.get()); ++i) {
    X509* authority = sk_X509_value(authorities.get(), i);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority);
    if (name_to_clients) SSL_CTX_add_client_CA(context, authority);
    name_bytes += i2d_X509_NAME(X509_get_subject_name(authority), nullptr);
  }
  if (name_bytes > kMostAuthorityNameBytes) SSL_CTX_set_client_CA_list(context, nullptr);
  // What the operator lists is trusted, be it a root or not.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

// Loaded once, since that takes longer than all the rest of a reload.
X509_STORE* system_authorities() {
  static X509_STORE* const store = [] {
    X509_STORE* made = X509_STORE_new();
    X509_STORE_set_default_paths(made);
    return made;
  }();
  return store;
}

int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* ours) {
  const std::string& list = *static_cast<const std::string*>(ours);
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                           reinterpret_cast<const unsigned char*>(list.data()),
                                           static_cast<unsigned>(list.size()), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

struct Identity::Parts {
  Owned<X509, X509_free> leaf;
  Certificates chain;
  Owned<EVP_PKEY, EVP_PKEY_free> key;
};

Identity::Identity(const std::string& certificates_pem, const std::string& key_pem)
    : parts_(std::make_unique<Parts>()) {
  parts_->chain = read_certificates(certificates_pem);
  parts_->key.reset(PEM_read_bio_PrivateKey(reader(key_pem).get(), nullptr, no_password, nullptr));
  if (!parts_->key) {
    throw std::runtime_error(key_pem.find("ENCRYPTED") != std::string::npos
                                 ? "the key is encrypted; remove its passphrase with `openssl pkey`"
                                 : "there is no private key in PEM form");
  }
  for (int i = 0; i < sk_X509_num(parts_->chain.get()) && !parts_->leaf; ++i) {
    if (X509_check_private_key(sk_X509_value(parts_->chain.get(), i), parts_->key.get()) != 1) continue;
    parts_->leaf.reset(sk_X509_delete(parts_->chain.get(), i));
  }
  if (!parts_->leaf) throw std::runtime_error("the key does not match the certificate");

  // A key or signature that is too weak would otherwise fail each handshake instead.
  const Owned<SSL, SSL_free> trial(SSL_new(make_context(TLS_method()).get()));
  require(install(trial.get()), "the certificate cannot be used");
  names_ = names_of(parts_->leaf.get());
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(parts_->leaf.get()), &time);
  expires_ = timegm(&time);
}

Identity::~Identity() = default;

bool Identity::install(SSL* connection) const {
  return SSL_use_cert_and_key(connection, parts_->leaf.get(), parts_->key.get(), parts_->chain.get(), 1) == 1;
}

bool Identity::install(SSL_CTX* context) const {
  return SSL_CTX_use_cert_and_key(context, parts_->leaf.get(), parts_->key.get(), parts_->chain.get(), 1) == 1;
}

TlsServer::TlsServer(Options options)
    : identities_(std::move(options.identities)), context_(make_context(TLS_server_method())) {
  // Backwards, since of two with the same name and type of key, the one installed last is used.
  for (const auto& identity : std::views::reverse(identities_)) {
    for (const std::string& name : identity->names()) by_name_[name].push_back(identity.get());
  }
  // Installing one checks it anew, so with no choice to make that is done once.
  if (identities_.size() == 1) {
    require(identities_.front()->install(get()), "the certificate cannot be used");
  } else {
    SSL_CTX_set_cert_cb(
        get(),
        [](SSL* connection, void* self) {
          return static_cast<TlsServer*>(self)->install_identities(connection) ? 1 : 0;
        },
        this);
  }
  // Acknowledging the name keeps it with the session, for when that is resumed.
  SSL_CTX_set_tlsext_servername_callback(get(), +[](SSL*, int*, void*) { return SSL_TLSEXT_ERR_OK; });
  if (options.tls13_only) SSL_CTX_set_min_proto_version(get(), TLS1_3_VERSION);
  for (const std::string& protocol : options.alpn) alpn_.append(1, static_cast<char>(protocol.size())).append(protocol);
  if (!alpn_.empty()) SSL_CTX_set_alpn_select_cb(get(), choose_protocol, &alpn_);

  const std::string& authorities = options.client_authorities_pem;
  if (!authorities.empty()) {
    trust(get(), authorities, true);
    const int strictness = options.client_certificate_required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_CTX_set_verify(get(), SSL_VERIFY_PEER | strictness, nullptr);
  }
  // A ticket holds only where clients are checked as they were when it was issued.
  const std::string rules = fmt::format("{} {}", options.client_certificate_required, authorities);
  std::array<unsigned char, SSL_MAX_SID_CTX_LENGTH> digest{};
  EVP_Digest(rules.data(), rules.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  SSL_CTX_set_session_id_context(get(), digest.data(), digest.size());
  use_ticket_keys(get());
}

bool TlsServer::install_identities(SSL* connection) const {
  const char* asked = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  std::string name = base::lower_case(asked != nullptr ? asked : "");
  if (name.ends_with('.')) name.pop_back();
  auto found = by_name_.find(name);
  if (const size_t dot = name.find('.'); found == by_name_.end() && dot != std::string::npos) {
    found = by_name_.find(name.replace(0, dot, "*"));
  }
  if (found == by_name_.end()) {
    const Identity& first = *identities_.front();
    if (first.names().empty()) return first.install(connection);
    // By its name, so that a twin with another type of key is on offer too.
    found = by_name_.find(first.names().front());
  }
  bool installed = false;
  for (const Identity* identity : found->second) installed |= identity->install(connection);
  return installed;
}

TlsClient::TlsClient(const Options& options)
    : identity_(options.identity), context_(make_context(TLS_client_method())) {
  if (!options.verify) return;
  SSL_CTX_set_verify(get(), SSL_VERIFY_PEER, nullptr);
  if (options.authorities_pem.empty()) {
    SSL_CTX_set1_cert_store(get(), system_authorities());
  } else {
    trust(get(), options.authorities_pem, false);
  }
}

}  // namespace ringway::io
