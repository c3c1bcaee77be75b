// The steps of loading: bytes, text, tree, settings.
#include "config/load.h"

#include "config/bounds.h"
#include "config/encoding.h"
#include "config/file.h"
#include "config/top_level.h"
#include "config/tree.h"

namespace ringway::config {
namespace {

Loaded refuse_whole(const std::filesystem::path& file, const std::string& cause) {
  return {.problems = render({{0, cause}}, file.native(), "")};
}

}  // namespace

Loaded load_file(const std::filesystem::path& file, NamedFiles named) {
  const FileContents contents = read_file(file, kMaxFileBytes + 1);
  if (!contents.error.empty()) return refuse_whole(file, "cannot read the file: " + contents.error);
  return load_text(contents.bytes, file, named);
}

Loaded load_text(const std::string& text, const std::filesystem::path& file, NamedFiles named) {
  if (text.size() > kMaxFileBytes) return refuse_whole(file, "the file is larger than the limit of 16 MiB");
  std::error_code error;
  Context context{.directory = std::filesystem::absolute(file, error).parent_path(),
                  .open_files = named == NamedFiles::read};
  if (error) return refuse_whole(file, "cannot tell the file's directory: " + error.message());

  const std::string normalized = normalize(text);
  const Tree tree = parse_tree(normalized, context.problems);
  std::optional<Config> config;
  if (tree.root != nullptr) config = top_level(Value(context, *tree.root));
  if (context.problems.empty()) return {.config = std::move(config)};
  return {.problems = render(std::move(context.problems), file.native(), normalized)};
}

}  // namespace ringway::config
