// The step from a file's bytes to the one form of text that the rest of the loader reads.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ringway::config {

// Pasting from a web page leaves these where spaces seem to be.
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// UTF-8 with no byte order mark and with LF line ends. Bytes that are not UTF-8 stay, as they may be in a comment.
std::string plain_text(std::string bytes);
// The same, and ready for the YAML parser.
std::string normalize(std::string_view bytes);

// The length of the valid UTF-8 character that starts `text`, or 0.
size_t character_bytes(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace ringway::config
