// Strict reading of small JSON objects.
#include "control/api_bodies.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/labels.h"
#include "control/admin_server.h"
#include "control/explain.h"
#include "control/json.h"

namespace ringway::control {
namespace {

// An object with no members but these, each at most once, and nothing deeper than a list of plain values.
Json read_object(const std::string& body, std::initializer_list<std::string_view> members) try {
  std::set<std::string> seen;
  Json json = Json::parse(body, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if ((event == object_start && depth > 0) || (event == array_start && depth > 1)) {
      throw Refusal{400, "the body is nested too deeply"};
    }
    if (event != key) return true;
    const auto& name = parsed.get_ref<const std::string&>();
    if (std::ranges::count(members, name) == 0) {
      throw Refusal{400,
                    fmt::format("unknown member \"{}\"; expected {}", name.substr(0, 64), fmt::join(members, ", "))};
    }
    if (!seen.insert(name).second) throw Refusal{400, fmt::format("\"{}\" is given twice", name)};
    return true;
  });
  // The parser takes a NUL for the end of its input.
  if (!json.is_object() || body.find('\0') != std::string::npos) throw Refusal{400, "the body must be a JSON object"};
  return json;
} catch (const Json::parse_error& error) {
  throw Refusal{400, fmt::format("the body is not valid JSON, at byte {}", error.byte)};
} catch (const Json::out_of_range&) {
  throw Refusal{400, "the body has a number that is out of range"};
}

bool read_flag(const Json& json, const char* name) {
  if (!json.contains(name)) return false;
  if (!json[name].is_boolean()) throw Refusal{400, fmt::format("\"{}\" must be true or false", name)};
  return json[name];
}

}  // namespace

ExplainBody read_explain_body(const std::string& body) {
  Json json = read_object(body, {"keys", "successors", "text"});
  const Json& keys = json["keys"];
  if (!keys.is_array() || !std::ranges::all_of(keys, &Json::is_string)) {
    throw Refusal{400, "\"keys\" must be a list of strings"};
  }
  const Json successors = json.value("successors", Json(kDefaultSuccessors));
  if (!successors.is_number_unsigned() || successors.get<uint64_t>() > kMaxSuccessors) {
    throw Refusal{400, fmt::format("\"successors\" must be a whole number from 0 to {}", kMaxSuccessors)};
  }
  return {keys.get<std::vector<std::string>>(), successors.get<size_t>(), read_flag(json, "text")};
}

config::State read_state_body(const std::string& body) {
  Json json = read_object(body, {"state"});
  const Json& label = json["state"];
  if (const auto state = config::state_named(label.is_string() ? label.get<std::string>() : "")) return *state;
  throw Refusal{400, fmt::format("\"state\" must be one of {}", fmt::join(config::kStateLabels, ", "))};
}

bool read_reload_body(const std::string& body) {
  return !body.empty() && read_flag(read_object(body, {"force"}), "force");
}

}  // namespace ringway::control
