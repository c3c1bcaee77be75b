#include "io/ticket_keys.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace ringway::io {
namespace {

TicketKeys::Key random_key() {
  TicketKeys::Key key{};
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(&key), sizeof key) != 1) std::abort();
  return key;
}

// Returns 0 for a ticket that cannot be opened, 1 for success, and 2 to have an opened one replaced.
int prepare_ticket(SSL* /*connection*/, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher,
                   EVP_MAC_CTX* mac, int sealing) {
  static TicketKeys keys;
  std::optional<TicketKeys::Key> key;
  if (sealing != 0) {
    key = keys.current(base::Clock::now());
    std::ranges::copy(key->name, name);
    if (RAND_bytes(iv, EVP_MAX_IV_LENGTH) != 1) return -1;
  } else {
    TicketKeys::Name wanted;
    std::copy_n(name, wanted.size(), wanted.begin());
    key = keys.find(wanted, base::Clock::now());
    if (!key) return 0;
  }
  const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, const_cast<char*>("sha256"), 0),
                              OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key->mac.data(), key->mac.size()),
                              OSSL_PARAM_construct_end()};
  if (EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, key->cipher.data(), iv, sealing) != 1 ||
      EVP_MAC_CTX_set_params(mac, parameters.data()) != 1) {
    return -1;
  }
  return sealing != 0 ? 1 : 2;
}

// A TLS 1.2 session keeps its first name, by which the connection would then be routed and keyed.
bool is_for_another_name(SSL* connection, const SSL_SESSION* session) {
  constexpr size_t kBeforeName = 5;
  const unsigned char* extension = nullptr;
  size_t size = 0;
  SSL_client_hello_get0_ext(connection, TLSEXT_TYPE_server_name, &extension, &size);
  // OpenSSL has not yet parsed the extension when it opens a ticket.
  const std::string_view asked =
      std::string_view(reinterpret_cast<const char*>(extension), size).substr(std::min(size, kBeforeName));
  const char* first = SSL_SESSION_get0_hostname(session);
  return asked != (first != nullptr ? first : "");
}

SSL_TICKET_RETURN judge_ticket(SSL* connection, SSL_SESSION* session, const unsigned char* /*key_name*/,
                               size_t /*key_name_size*/, SSL_TICKET_STATUS status, void* /*data*/) {
  if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW) return SSL_TICKET_RETURN_IGNORE_RENEW;
  if (is_for_another_name(connection, session)) return SSL_TICKET_RETURN_IGNORE_RENEW;
  // Each resumption earns a new ticket, so a client could otherwise go on for ever with a certificate that has expired.
  const X509* client = SSL_SESSION_get0_peer(session);
  const bool expired = client != nullptr && X509_cmp_current_time(X509_get0_notAfter(client)) <= 0;
  return expired ? SSL_TICKET_RETURN_IGNORE_RENEW : SSL_TICKET_RETURN_USE_RENEW;
}

}  // namespace

void TicketKeys::rotate(base::Time now) {
  if (since_ && now - *since_ < kPeriod) return;
  const bool recent = since_ && now - *since_ < 2 * kPeriod;
  previous_ = recent ? current_ : random_key();
  current_ = random_key();
  since_ = recent ? *since_ + kPeriod : now;
}

TicketKeys::Key TicketKeys::current(base::Time now) {
  const std::lock_guard lock(mutex_);
  rotate(now);
  return current_;
}

std::optional<TicketKeys::Key> TicketKeys::find(const Name& name, base::Time now) {
  const std::lock_guard lock(mutex_);
  rotate(now);
  if (name == current_.name) return current_;
  return name == previous_.name ? std::optional(previous_) : std::nullopt;
}

void use_ticket_keys(SSL_CTX* context) {
  SSL_CTX_set_tlsext_ticket_key_evp_cb(context, prepare_ticket);
  SSL_CTX_set_session_ticket_cb(context, nullptr, judge_ticket, nullptr);
  SSL_CTX_set_timeout(context, std::chrono::seconds(TicketKeys::kPeriod).count());
  SSL_CTX_set_num_tickets(context, 1);
}

}  // namespace ringway::io
