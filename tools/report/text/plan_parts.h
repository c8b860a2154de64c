#pragma once

#include "sim/io/record.h"

namespace rackcast::report {

using PlanCells = std::vector<std::string>;

/// The first row is the heading, and the columns that it leaves a space after are set to the left.
std::string plan_table(const std::vector<PlanCells>& rows);

/// A service's plan, without its warnings.
std::string summarise_serving_plan(const Record& plan);

} // namespace rackcast::report
