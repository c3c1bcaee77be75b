// What TLS connections are made from. Slow to build, immutable, and shared by all threads.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct ssl_st;
struct ssl_ctx_st;

namespace ringway::io {

// The constructors here throw std::runtime_error, with a cause that an operator can act on.

// A certificate with its chain and key.
class Identity {
 public:
  // Either text may hold other things too, as a combined file does.
  Identity(const std::string& certificates_pem, const std::string& key_pem);
  ~Identity();

  // Its DNS names in lower case, or else its common name.
  const std::vector<std::string>& names() const { return names_; }
  int64_t expires() const { return expires_; }
  bool install(ssl_st* connection) const;
  bool install(ssl_ctx_st* context) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  std::vector<std::string> names_;
  int64_t expires_ = 0;
};

using ContextHandle = std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)>;

class TlsServer {
 public:
  struct Options {
    std::vector<std::shared_ptr<const Identity>> identities;  // the first serves the names that none has
    std::string client_authorities_pem;                       // if any, clients are asked for a certificate
    bool client_certificate_required = true;
    bool tls13_only = false;
    std::vector<std::string> alpn;  // in order of preference
  };

  explicit TlsServer(Options options);
  TlsServer(const TlsServer&) = delete;
  ssl_ctx_st* get() const { return context_.get(); }

 private:
  bool install_identities(ssl_st* connection) const;

  std::vector<std::shared_ptr<const Identity>> identities_;
  std::unordered_map<std::string, std::vector<const Identity*>> by_name_;
  std::string alpn_;
  ContextHandle context_;
};

class TlsClient {
 public:
  struct Options {
    bool verify = true;
    std::string authorities_pem;  // empty: the system's
    std::shared_ptr<const Identity> identity;
  };

  explicit TlsClient(const Options& options);
  ssl_ctx_st* get() const { return context_.get(); }
  const Identity* identity() const { return identity_.get(); }

 private:
  std::shared_ptr<const Identity> identity_;
  ContextHandle context_;
};

// OpenSSL's reason for this thread's latest failure. Empties its queue.
std::string take_openssl_error();

}  // namespace ringway::io
