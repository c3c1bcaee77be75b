// The handlers, and finding what a request names.
#include "control/api.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "base/nearest.h"
#include "config/labels.h"
#include "control/api_bodies.h"
#include "control/api_paths.h"
#include "control/explain.h"
#include "control/status_page.h"
#include "http/uri.h"

namespace ringway::control {
namespace {

// Bounds the size of one answer to `explain`.
constexpr size_t kMaxExplainedNames = 2'000'000;

size_t find_backend(const Pool& pool, const std::string& name) {
  std::vector<std::string_view> names;
  for (const config::Backend& backend : pool.config()->backends) {
    if (backend.name == name) return names.size();
    names.push_back(backend.name);
  }
  throw Refusal{404, fmt::format("pool {}: {}", pool.name(), base::no_such("backend", name, names))};
}

Scraper::Done answer_with_json(const Respond& respond) {
  return [respond](const std::string& text) { respond(200, kJson, text); };
}

Reloader::Done answer_with_outcome(const Respond& respond) {
  return [respond](const Outcome& outcome) { respond(outcome.ok() ? 200 : 409, kJson, to_json(outcome)); };
}

}  // namespace

Api::Api(io::Loop& loop, Controller& controller, Reloader& reloader, Succession& succession, double start_time,
         std::function<std::string_view()> phase)
    : controller_(controller),
      reloader_(reloader),
      succession_(succession),
      start_time_(start_time),
      phase_(std::move(phase)),
      scraper_(loop, controller, "ringway-status"),
      explainer_(loop, "ringway-explain") {}

std::vector<AdminRoute> Api::routes() {
  using enum AdminRoute::Access;
  const auto page = [](const AdminRequest&, const Respond& respond) {
    respond(200, "text/html; charset=utf-8", status_page());
  };
  return {{"GET", "/", page, read, status_page_policy()},
          {"GET", kStatusPath, std::bind_front(&Api::status, this)},
          {"GET", kRingPath, std::bind_front(&Api::ring, this)},
          {"GET", kHotKeysPath, std::bind_front(&Api::hot_keys, this), keys},
          {"POST", kExplainPath, std::bind_front(&Api::explain, this), keys},
          {"PUT", kStatePath, std::bind_front(&Api::set_state, this), change},
          {"POST", kReloadPath, std::bind_front(&Api::reload, this), change},
          {"POST", kUpgradePath, std::bind_front(&Api::upgrade, this), change}};
}

void Api::status(const AdminRequest& request, const Respond& respond) {
  std::string only;
  if (http::append_query_value(request.query, "pool", only)) find_pool(only);
  scraper_.request(
      "status/" + only, [this, only] { return [sources = gather_status(only)] { return render_status(sources); }; },
      answer_with_json(respond));
}

void Api::ring(const AdminRequest& request, const Respond& respond) {
  render_pool("ring/", find_pool(request.parameters[0]), render_ring, respond);
}

void Api::hot_keys(const AdminRequest& request, const Respond& respond) {
  render_pool("hot-keys/", find_pool(request.parameters[0]), render_hot_keys, respond);
}

void Api::explain(const AdminRequest& request, const Respond& respond) {
  std::shared_ptr<const route::Pool> pool = find_pool(request.parameters[0]).view().routing;
  ExplainBody body = read_explain_body(request.body);
  if (body.keys.size() * std::min(body.successors + 1, pool->backends->size()) > kMaxExplainedNames) {
    throw Refusal{413, "the answer would name over 2 million backends; ask for fewer keys or successors"};
  }
  explainer_.run([pool = std::move(pool),
                  body = std::move(body)] { return explain_to_json(*pool, body.keys, body.successors, body.as_text); },
                 answer_with_json(respond));
}

void Api::set_state(const AdminRequest& request, const Respond& respond) try {
  Pool& pool = find_pool(request.parameters[0]);
  const size_t index = find_backend(pool, request.parameters[1]);
  const config::State state = read_state_body(request.body);
  // The new process may have read the states already.
  if (reloader_.is_held()) throw Refusal{409, "an upgrade is under way; try again"};
  controller_.set_state(pool, index, state, [respond, state](double moved) {
    respond(200, kJson, fmt::format("{{\"moved\":{},\"state\":\"{}\"}}\n", moved, label_of(state)));
  });
} catch (const std::system_error& failure) {
  throw Refusal{500, failure.what()};
}

void Api::reload(const AdminRequest& request, const Respond& respond) {
  reloader_.request(answer_with_outcome(respond), read_reload_body(request.body));
}

void Api::upgrade(const AdminRequest& request, const Respond& respond) {
  succession_.upgrade(read_reload_body(request.body), answer_with_outcome(respond));
}

Pool& Api::find_pool(const std::string& name) const {
  std::vector<std::string_view> names;
  for (const auto& pool : controller_.model().pools) {
    if (pool->name() == name) return *pool;
    names.push_back(pool->name());
  }
  if (names.empty()) throw Refusal{503, fmt::format("the proxy is {}", phase_())};
  throw Refusal{404, base::no_such("pool", name, names)};
}

StatusSources Api::gather_status(const std::string& only) const {
  StatusSources sources{start_time_,        controller_.surroundings().workers, phase_(),
                        reloader_.status(), controller_.model().listeners,      succession_.predecessors().list()};
  const Ledger::Accounts& accounts = controller_.ledger().accounts();
  for (const auto& pool : controller_.model().pools) {
    const auto account = accounts.find(pool->name());
    if (account == accounts.end() || (!only.empty() && pool->name() != only)) continue;
    sources.pools.push_back({account->second, {}, controller_.overrides().of(pool->name())});
    for (const auto& backend : pool->backends()) {
      if (!backend->up()) sources.pools.back().causes[backend->routing().name] = backend->cause();
    }
  }
  return sources;
}

void Api::render_pool(const std::string& subject, const Pool& pool, std::string (*render)(const route::Pool&),
                      const Respond& respond) {
  scraper_.request(
      subject + pool.name(), [render, routing = pool.view().routing] { return [=] { return render(*routing); }; },
      answer_with_json(respond));
}

}  // namespace ringway::control
