// A message's header or trailer fields, as views of bytes that are held elsewhere.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ringway::http {

// The names that the proxy acts on.
enum class Name : uint8_t {
  other,
  authorization,
  client_cert,  // with Client-Cert-Chain, and spellings with "_"
  connection,
  content_length,
  cookie,
  date,
  expect,
  forwarded,
  host,
  keep_alive,
  max_forwards,
  proxy_connection,
  set_cookie,
  te,
  transfer_encoding,
  upgrade,
  via,
  www_authenticate,
  x_forwarded_for,
  x_forwarded_host,
  x_forwarded_proto,
  x_forwarded_other,  // the rest of X-Forwarded-*, and spellings with "_" that CGI-style servers read as these
  x_real_ip,
  x_request_id,
};

Name classify(std::string_view name);
// Whether a CGI-style server, which ignores case and reads "_" as "-", takes the names for the same.
bool same_to_cgi(std::string_view a, std::string_view b);

using NameSet = uint32_t;

template <class... Names>
constexpr NameSet set_of(Names... names) {
  return ((NameSet{1} << static_cast<unsigned>(names)) | ...);
}

// A recipient that merges trailers into the head must not find a field there that would have been acted on.
constexpr NameSet kAllowedInTrailers = set_of(Name::other, Name::x_request_id);

struct Field {
  std::string_view name;
  std::string_view value;
  Name id = Name::other;
  bool verbatim = false;  // "name: value" and CRLF stand in memory just so, and can be copied as they are
};

class Fields {
 public:
  [[gnu::always_inline]] void add(Name id, std::string_view name, std::string_view value, bool verbatim = false) {
    // Member by member: copying a whole Field that was just built stalls on its one-byte members.
    Field& field = list_.emplace_back();
    field.name = name;
    field.value = value;
    field.id = id;
    field.verbatim = verbatim;
    present_ |= set_of(id);
  }
  void add(std::string_view name, std::string_view value) { add(classify(name), name, value); }

  bool has_any(NameSet names) const { return (present_ & names) != 0; }
  bool has(Name id) const { return has_any(set_of(id)); }
  // The first with that name, or null.
  const Field* find(Name id) const;

  template <class Predicate>
  void remove_if(Predicate doomed) {
    std::erase_if(list_, doomed);
    present_ = 0;
    for (const Field& field : list_) present_ |= set_of(field.id);
  }
  void remove(NameSet names) {
    if (has_any(names)) remove_if([names](const Field& field) { return (set_of(field.id) & names) != 0; });
  }
  void clear() {
    list_.clear();
    present_ = 0;
  }

  bool empty() const { return list_.empty(); }
  size_t size() const { return list_.size(); }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

 private:
  std::vector<Field> list_;
  NameSet present_ = 0;
};

}  // namespace ringway::http
