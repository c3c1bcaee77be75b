// Building the tree from yaml-cpp's events. Its own nodes would hide duplicate keys, merges and runaway aliases.
#include "config/tree.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>
#include <unordered_map>

#include "config/bounds.h"
#include "config/syntax.h"

namespace ringway::config {
namespace {

using Kind = Node::Kind;

// Thrown through the parser to stop it.
struct Refusal {
  Problem problem;
  bool past_limit = false;
};

// How much there is, with aliases expanded.
struct Extent {
  size_t values = 0;
  size_t text_bytes = 0;
};

bool is_plain_tag(std::string_view tag) {
  constexpr std::string_view kStandard = "tag:yaml.org,2002:";
  constexpr std::array<std::string_view, 7> kTypes{"str", "int", "float", "bool", "seq", "map", "merge"};
  return tag.size() <= 1 ||
         (tag.starts_with(kStandard) && std::ranges::count(kTypes, tag.substr(kStandard.size())) > 0);
}

class Builder final : public YAML::EventHandler {
 public:
  Builder(std::string_view text, Problems& problems) : text_(text), problems_(problems) {}

  // Throws Refusal.
  Tree build() {
    // yaml-cpp lets an open quote swallow the rest of the file if that ends in white space, so it ends in a comment.
    std::istringstream input(fmt::format("{}{}#", text_, text_.ends_with('\n') ? "" : "\n"));
    try {
      YAML::Parser parser(input);
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& error) {
      throw Refusal{explain_syntax_error(text_, last_value_, {offset_of(error.mark), error.msg})};
    }
    if (tree_.root == nullptr) throw Refusal{{0, "the file is empty; it needs listeners and pools"}};
    return std::move(tree_);
  }

 private:
  struct Finished {
    const Node* node = nullptr;
    size_t depth = 0;
    Extent extent;
  };

  struct Open {
    Node* node = nullptr;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Extent before;
    size_t depth = 1;
    const Node* key = nullptr;  // waiting for its value
    std::unordered_map<std::string_view, const Node*> keys;
    const Node* merged = nullptr;
  };

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser reports empty documents for ever.
    if (document_start_ == mark.pos) throw Refusal{{offset_of(mark), "invalid YAML: unexpected character"}};
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (open_.empty()) return;  // an empty document, as after a final "---"
    Node& node = start(Kind::null, mark, "", anchor);
    // An absent value is marked at whatever follows it, often on a later line.
    if (const Node* key = open_.back().key) {
      node.offset = key->offset;
    } else if (const size_t dash = text_.substr(0, node.offset).find_last_not_of(" \t\n");
               dash != std::string_view::npos && text_[dash] == '-') {
      node.offset = static_cast<uint32_t>(dash);
    }
    finish({&node, 0, {1, 0}}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node& node = start(Kind::scalar, mark, tag, anchor);
    node.text = value;
    node.double_quoted = double_quoted(text_.substr(node.offset));
    count({0, value.size()});
    finish({&node, 0, {1, value.size()}}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    last_value_ = offset_of(mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end() || open_.empty())
      throw Refusal{{last_value_, "this alias is inside the value it names"}};
    count(found->second.extent);
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::mapping, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  size_t offset_of(const YAML::Mark& mark) const { return std::min(static_cast<size_t>(mark.pos), text_.size()); }
  bool expects_key() const {
    return !open_.empty() && open_.back().node->kind == Kind::mapping && open_.back().key == nullptr;
  }

  void require_within(size_t amount, size_t limit, std::string_view cause) const {
    if (amount > limit) throw Refusal{{last_value_, std::string(cause)}, true};
  }
  void require_depth(size_t depth) const { require_within(depth, kMaxDepth, "nested more than 64 levels deep"); }

  void count(const Extent& more) {
    total_.values += more.values;
    total_.text_bytes += more.text_bytes;
    require_within(total_.values, kMaxValues, "more than a million values, with aliases expanded");
    require_within(total_.text_bytes, kMaxTextBytes, "more than 64 MiB of text, with aliases expanded");
  }

  Node& start(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    last_value_ = offset_of(mark);
    if (open_.empty() && tree_.root != nullptr) {
      throw Refusal{{last_value_, "a second YAML document starts here; remove the \"---\" or check the indentation"}};
    }
    if (!is_plain_tag(tag)) throw Refusal{{last_value_, fmt::format("the tag {} is not supported", quote(tag))}};
    count({expects_key() ? 0U : 1U, 0});
    return tree_.nodes.emplace_back(Node{kind, anchor != YAML::NullAnchor, static_cast<uint32_t>(last_value_),
                                         static_cast<uint32_t>(mark.line + 1)});
  }

  void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    const Extent before = total_;
    open_.push_back({&start(kind, mark, tag, anchor), anchor, before});
    require_depth(open_.size());
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (done.merged != nullptr) merge(done, *done.merged);
    const Extent extent{total_.values - done.before.values, total_.text_bytes - done.before.text_bytes};
    finish({done.node, done.depth, extent}, done.anchor);
  }

  void finish(const Finished& value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (open_.empty()) {
      tree_.root = value.node;
    } else {
      attach(value);
    }
  }

  void attach(const Finished& value) {
    Open& parent = open_.back();
    if (expects_key()) {
      check_key(*value.node);
      parent.key = value.node;
      return;
    }
    const Node* key = std::exchange(parent.key, nullptr);
    const bool merges = key != nullptr && key->text == "<<";
    // Merged keys land on the parent's own level.
    const size_t depth = merges ? std::max<size_t>(value.depth, 1) : value.depth + 1;
    parent.depth = std::max(parent.depth, depth);
    require_depth(open_.size() - 1 + depth);
    if (key != nullptr && !claim(parent, *key)) return;
    if (merges) {
      parent.merged = value.node;
    } else {
      parent.node->children.push_back({key, value.node});
    }
  }

  void check_key(const Node& key) const {
    if (key.kind == Kind::scalar) return;
    // "[::1]:80" in brackets reads as a list used as a key.
    throw Refusal{explain_syntax_error(text_, key.offset, {key.offset, "a key must be text; put it in quotes"})};
  }

  bool claim(Open& mapping, const Node& key) {
    const auto [first, fresh] = mapping.keys.emplace(key.text, &key);
    if (!fresh) {
      problems_.push_back({key.offset, fmt::format("duplicate key {}; it is already on line {}", quote(key.text),
                                                   first->second->line)});
    }
    return fresh;
  }

  // The mapping's own keys win, and then those of the earliest source.
  static void merge(Open& mapping, const Node& sources) {
    const auto take_from = [&](const Node& source) {
      if (source.kind != Kind::mapping) {
        throw Refusal{{mapping.keys.at("<<")->offset, "\"<<\" takes an alias of a mapping, or a list of them"}};
      }
      for (const Node::Child& child : source.children) {
        if (mapping.keys.emplace(child.key->text, child.key).second) mapping.node->children.push_back(child);
      }
    };
    if (sources.kind != Kind::list) return take_from(sources);
    for (const Node::Child& item : sources.children) take_from(*item.value);
  }

  std::string_view text_;
  Problems& problems_;
  Tree tree_;
  std::vector<Open> open_;
  std::unordered_map<YAML::anchor_t, Finished> anchors_;
  Extent total_;
  size_t last_value_ = 0;
  std::optional<int> document_start_;
};

// yaml-cpp may scan to the end of a bracket before it reports anything inside, which for a file full of them takes
// gigabytes. Parsing ever longer beginnings finds a broken limit first; growing fourfold keeps the total linear.
void check_limits_early(std::string_view text) {
  size_t marks = 0;
  size_t next_trial = 80'000;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text[i] != '[' && text[i] != '{' && text[i] != ',') || ++marks < next_trial) continue;
    next_trial *= 4;
    try {
      Problems ignored;
      Builder(text.substr(0, i), ignored).build();
    } catch (const Refusal& refusal) {
      if (refusal.past_limit) throw;
    }
  }
}

}  // namespace

Tree parse_tree(std::string_view text, Problems& problems) {
  try {
    // yaml-cpp would take it for the start of an escape.
    if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
      throw Refusal{{nul, "a NUL byte; the file is damaged, or is not text in UTF-8 or UTF-16"}};
    }
    check_limits_early(text);
    return Builder(text, problems).build();
  } catch (const Refusal& refusal) {
    problems.push_back(refusal.problem);
    return {};
  }
}

}  // namespace ringway::config
