// A plan as tables or as JSON.
#pragma once

#include <string>

#include "control/plan.h"

namespace ringway::cli {

void print_plan(const control::Plan& plan);
std::string plan_to_json(const control::Plan& plan);

}  // namespace ringway::cli
