// The format of a file of secrets. Replicas must read the same ones from it, whichever editor saved their copy.
#include "config/secrets.h"

#include <fmt/core.h>

#include "base/text.h"
#include "config/bounds.h"
#include "config/encoding.h"
#include "config/file.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

constexpr std::string_view kAdvice = "\"openssl rand -hex 32\" makes one";

std::string_view without_blanks(std::string_view line) {
  for (size_t before = 0; before != line.size();) {
    before = line.size();
    line = base::trim(line);
    if (line.starts_with(kNoBreakSpace)) line.remove_prefix(kNoBreakSpace.size());
    if (line.ends_with(kNoBreakSpace)) line.remove_suffix(kNoBreakSpace.size());
  }
  return line;
}

// Why the line is no secret, or nothing.
std::string flaw_of(std::string_view line) {
  if (!is_utf8(line) || base::printable(line) != line) return fmt::format("a secret is printable text; {}", kAdvice);
  if (line.find(" #") != std::string_view::npos) return "a comment needs a line of its own";
  if (line.size() < kMinSecretBytes)
    return fmt::format("a secret needs at least {} bytes; {}", kMinSecretBytes, kAdvice);
  return "";
}

std::optional<std::vector<std::string>> parse_secrets(const Value& value, std::string_view path,
                                                      std::string_view text) {
  std::vector<std::string> secrets;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = without_blanks(base::take_until(text, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    const bool none = base::equals_ignore_case(line, "none");
    std::string flaw = none ? "" : flaw_of(line);
    if (secrets.size() == kMaxSecrets) flaw = fmt::format("there may be {} secrets; remove the oldest", kMaxSecrets);
    if (!flaw.empty()) return value.reject(fmt::format("line {} of {}: {}", number, quote(path), flaw));
    secrets.emplace_back(none ? "" : line);
  }
  if (secrets.empty()) return value.reject(fmt::format("{} holds no secret; {}", quote(path), kAdvice));
  return secrets;
}

}  // namespace

std::optional<std::vector<std::string>> secret_file(const Value& value) {
  const std::string_view written = value.text();
  if (written.empty()) return value.expected("the path of a file");
  if (base::printable(written) != written)
    return value.reject("expected the path of a file, without control characters");
  if (!value.context().open_files) return std::vector<std::string>();
  const std::string path = absolute_path(value, written);
  const FileContents contents = read_file(path, kMaxSecretFileBytes + 1);
  if (!contents.error.empty()) return value.reject(fmt::format("cannot read {}: {}", quote(path), contents.error));
  if (contents.bytes.size() > kMaxSecretFileBytes) {
    return value.reject(fmt::format("{} is larger than the limit of 16 KiB", quote(path)));
  }
  return parse_secrets(value, path, plain_text(contents.bytes));
}

}  // namespace ringway::config
