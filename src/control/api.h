// What each path of the admin API does.
#pragma once

#include <functional>
#include <vector>

#include "control/admin_server.h"
#include "control/reloader.h"
#include "control/scraper.h"
#include "control/status.h"
#include "control/succession.h"

namespace ringway::control {

class Api {
 public:
  // `phase` tells "starting", "serving" or "stopping".
  Api(io::Loop& loop, Controller& controller, Reloader& reloader, Succession& succession, double start_time,
      std::function<std::string_view()> phase);

  // All of them, for either port: its rules tell which it serves.
  std::vector<AdminRoute> routes();

 private:
  void status(const AdminRequest& request, const Respond& respond);
  void ring(const AdminRequest& request, const Respond& respond);
  void hot_keys(const AdminRequest& request, const Respond& respond);
  void explain(const AdminRequest& request, const Respond& respond);
  void set_state(const AdminRequest& request, const Respond& respond);
  void reload(const AdminRequest& request, const Respond& respond);
  void upgrade(const AdminRequest& request, const Respond& respond);

  // Throws a Refusal if there is none.
  Pool& find_pool(const std::string& name) const;
  // Of one pool, or of all if `only` is empty.
  StatusSources gather_status(const std::string& only) const;
  void render_pool(const std::string& subject, const Pool& pool, std::string (*render)(const route::Pool&),
                   const Respond& respond);

  Controller& controller_;
  Reloader& reloader_;
  Succession& succession_;
  double start_time_;
  std::function<std::string_view()> phase_;
  Scraper scraper_;
  Background explainer_;
};

}  // namespace ringway::control
