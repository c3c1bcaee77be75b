// Finding quotes, and the usual slips behind a syntax error.
#include "config/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/ip.h"
#include "base/text.h"
#include "config/encoding.h"

namespace ringway::config {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpace = " \t\n";

struct Line {
  size_t start = 0;
  std::string_view text;
};

Line line_at(std::string_view text, size_t offset) {
  const size_t start = text.substr(0, offset).rfind('\n') + 1;
  std::string_view rest = text.substr(start);
  return {start, base::take_until(rest, '\n')};
}

size_t closing_quote(std::string_view text, size_t opening) {
  const char mark = text[opening];
  for (size_t i = opening + 1; i < text.size(); ++i) {
    const bool escapes_next = mark == '"' ? text[i] == '\\' : text.substr(i, 2) == "''";
    if (escapes_next) {
      ++i;
    } else if (text[i] == mark) {
      return i;
    }
  }
  return kNowhere;
}

// Whether `text` starts like "[::1]:80".
bool starts_with_ipv6_and_port(std::string_view text) {
  const size_t end = text.substr(0, 48).find("]:");
  return text.starts_with('[') && end != kNowhere && base::Ip::parse(text.substr(1, end - 1));
}

// The first thing on the line, outside quotes and comments, that YAML does not read as it was meant.
std::optional<Problem> find_slip(const Line& line) {
  constexpr std::string_view kBeforeValue = ":-[{,";
  char previous = ':';
  for (size_t i = 0; i < line.text.size(); ++i) {
    const char c = line.text[i];
    if (base::is_blank(c)) continue;
    if (c == '#' && (i == 0 || base::is_blank(line.text[i - 1]))) break;
    const std::string_view rest = line.text.substr(i);
    if (rest.starts_with(kNoBreakSpace)) return Problem{line.start + i, "a no-break space; type a plain one"};
    if (rest.starts_with("// ")) return Problem{line.start + i, R"(a comment starts with "#", not "//")"};
    if (kBeforeValue.find(previous) != kNowhere) {
      if (starts_with_ipv6_and_port(rest) || rest.starts_with("*:")) {
        const std::string_view address =
            rest.substr(0, rest.find_first_not_of("0123456789", rest.find(c == '*' ? "*:" : "]:") + 2));
        return Problem{line.start + i, fmt::format("this address needs quotes: write {}", quote(address))};
      }
      if (rest.starts_with("*.")) {
        const std::string_view host = rest.substr(0, rest.find_first_of(" \t,}]"));
        return Problem{line.start + i, fmt::format("a wildcard needs quotes: write {}", quote(host))};
      }
      if (c == '"' || c == '\'') {
        const size_t closing = closing_quote(line.text, i);
        if (closing == kNowhere) return Problem{line.start + i, "this quote is not closed"};
        i = closing;
      }
    }
    previous = c;
  }
  return std::nullopt;
}

std::optional<Problem> find_indenting_tab(const Line& line) {
  const size_t tab = line.text.substr(0, line.text.find_first_not_of(" \t")).find('\t');
  if (tab == kNowhere) return std::nullopt;
  return Problem{line.start + tab, "a tab is used to indent; YAML allows only spaces"};
}

std::string in_plain_words(const std::string& complaint) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kMeanings{{
      {"end of map not found", "unexpected text; check the indentation and the quotes"},
      {"end of sequence not found", "expected another \"- \" item; check the indentation"},
      {"end of map flow not found", R"(expected "," or "}"; a "{" is still open)"},
      {"end of sequence flow not found", R"(expected "," or "]"; a "[" is still open)"},
      {"illegal map value", "unexpected \":\"; check the indentation, and that the line above has its \": \""},
      {"illegal block entry", "unexpected \"- \"; a list starts on a line of its own, outside brackets"},
      {"illegal flow end", "this bracket matches no open one"},
      {"illegal EOF in scalar", "the file ends inside quotes"},
      {"unknown token", "unexpected character; put the value in quotes"},
  }};
  for (const auto& [said, meant] : kMeanings) {
    if (complaint == said) return std::string(meant);
  }
  return complaint;
}

}  // namespace

bool is_json(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpace);
  return first != kNowhere && text[first] == '{';
}

std::string_view double_quoted(std::string_view text) {
  while (text.starts_with('&') || text.starts_with('!')) {  // an anchor or a tag
    const size_t next = text.find_first_not_of(kSpace, text.find_first_of(kSpace));
    text.remove_prefix(std::min(next, text.size()));
  }
  return text.starts_with('"') ? text.substr(0, closing_quote(text, 0) + 1) : std::string_view();
}

Problem explain_syntax_error(std::string_view text, size_t last_value, const Problem& complaint) {
  const size_t offset = std::min(complaint.offset, text.size());
  for (size_t at = std::min(last_value, offset); at <= offset;) {
    const Line line = line_at(text, at);
    if (const auto slip = find_slip(line)) return *slip;
    at = line.start + line.text.size() + 1;
  }
  // Between brackets, tabs are allowed.
  const bool in_brackets = is_json(text) || complaint.cause.find("flow") != kNowhere;
  if (const auto tab = find_indenting_tab(line_at(text, offset)); tab && !in_brackets) return *tab;
  return {offset, "invalid YAML: " + in_plain_words(complaint.cause)};
}

}  // namespace ringway::config
