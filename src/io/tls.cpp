#include "io/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

#include "base/text.h"

namespace ringway::io {
namespace {

thread_local std::string failure;

Tls& owner_of(BIO* bio) { return *static_cast<Tls*>(BIO_get_data(bio)); }

}  // namespace

Tls::Tls(std::shared_ptr<const TlsServer> server) : server_(std::move(server)), ssl_(nullptr, SSL_free) {
  attach(server_->get());
  if (!failed_) SSL_set_accept_state(ssl_.get());
}

Tls::Tls(const TlsClient& client, std::string name, std::string_view protocol)
    : ssl_(nullptr, SSL_free), name_(std::move(name)) {
  attach(client.get());
  if (failed_) return;
  SSL_set_connect_state(ssl_.get());
  if (client.identity() != nullptr) client.identity()->install(ssl_.get());
  if (protocol.empty()) return;
  const std::string list = static_cast<char>(protocol.size()) + std::string(protocol);
  SSL_set_alpn_protos(ssl_.get(), reinterpret_cast<const unsigned char*>(list.data()),
                      static_cast<unsigned>(list.size()));
}

void Tls::attach(SSL_CTX* context) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "ringway");
    BIO_meth_set_read_ex(made, read_wire);
    BIO_meth_set_write_ex(made, write_wire);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  ssl_.reset(SSL_new(context));
  BIO* bio = ssl_ ? BIO_new(method) : nullptr;
  failed_ = bio == nullptr;
  if (failed_) return;
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
}

int Tls::read_wire(BIO* bio, char* into, size_t most, size_t* count) {
  std::string_view& input = owner_of(bio).input_;
  *count = input.copy(into, most);
  input.remove_prefix(*count);
  *count == 0 ? BIO_set_retry_read(bio) : BIO_clear_retry_flags(bio);
  return *count == 0 ? 0 : 1;
}

int Tls::write_wire(BIO* bio, const char* bytes, size_t size, size_t* count) {
  owner_of(bio).wire_->append({bytes, size});
  *count = size;
  return 1;
}

void Tls::begin(const std::optional<base::Ip>& address, base::Buffer& wire) {
  if (failed_) return;
  if (name_.empty()) name_ = address ? address->to_string() : "localhost";
  if (name_.ends_with('.')) name_.pop_back();
  if (base::Ip::parse(name_)) {
    failed_ = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), name_.c_str()) != 1;
  } else {
    SSL_set_hostflags(ssl_.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    failed_ = SSL_set_tlsext_host_name(ssl_.get(), name_.c_str()) != 1 || SSL_set1_host(ssl_.get(), name_.c_str()) != 1;
  }
  decrypt({}, wire);
}

std::string_view Tls::decrypt(std::string_view bytes, base::Buffer& wire) {
  if (failed_ || peer_closed_) return {};
  // OpenSSL may hold the start of one record from before.
  thread_local std::vector<char> space;
  space.resize(std::max(space.size(), bytes.size() + 2 * SSL3_RT_MAX_PLAIN_LENGTH));
  input_ = bytes;
  wire_ = &wire;
  // Looking costs far less than clearing.
  if (ERR_peek_error() != 0) ERR_clear_error();
  size_t filled = 0;
  int result = 0;
  do {
    size_t count = 0;
    result = SSL_read_ex(ssl_.get(), space.data() + filled, space.size() - filled, &count);
    filled += count;
  } while (result == 1 && (!input_.empty() || holds_input()));
  if (result != 1) note_outcome(result);
  if (!established_ && !failed_ && SSL_is_init_finished(ssl_.get()) == 1) {
    established_ = true;
    server_.reset();
  }
  if (held_up_) may_write();
  return {space.data(), filled};
}

bool Tls::may_write() {
  held_up_ = !failed_ && !peer_closed_ && SSL_in_init(ssl_.get()) == 1;
  return !held_up_;
}

void Tls::encrypt(base::Buffer& wire) {
  if (!established_ || plain.empty() || !may_write()) return;
  wire_ = &wire;
  size_t count = 0;
  if (!failed_ && SSL_write_ex(ssl_.get(), plain.view().data(), plain.size(), &count) != 1) {
    failed_ = true;
    failure = take_openssl_error();
  }
  plain.clear();
}

void Tls::say_goodbye(base::Buffer& wire) {
  if (!established_ || failed_ || said_goodbye_ || !may_write()) return;
  said_goodbye_ = true;
  wire_ = &wire;
  SSL_shutdown(ssl_.get());
}

void Tls::note_outcome(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error == SSL_ERROR_ZERO_RETURN && SSL_is_init_finished(ssl_.get()) == 1) {
    peer_closed_ = true;
    return;
  }
  failed_ = true;
  failure = take_openssl_error();
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
    failure = X509_verify_cert_error_string(verdict);
  }
}

bool Tls::holds_input() const { return SSL_has_pending(ssl_.get()) == 1; }

std::string Tls::server_name() const {
  const char* name = SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name);
  return base::lower_case(name != nullptr ? name : "");
}

std::string Tls::peer_certificate() const {
  unsigned char* der = nullptr;
  const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  const int size = certificate != nullptr ? i2d_X509(certificate, &der) : 0;
  if (size <= 0) return {};
  std::string text(static_cast<size_t>(size) / 3 * 4 + 5, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), der, size)));
  OPENSSL_free(der);
  return text;
}

const std::string& Tls::last_failure() { return failure; }

}  // namespace ringway::io
