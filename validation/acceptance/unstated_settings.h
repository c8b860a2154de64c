#pragma once

#include "validation/case.h"

namespace rackcast::validation {

/// A log need not show that NVLS was off or that its network was EFA, but its smallest sizes do, and no slow
/// link changes those. Where such a setting explains them and suits every other band as well, this predicts
/// the run again with it. Returns a remark for each such run.
std::vector<std::string> adopt_unstated_settings(std::span<Case> cases, const Catalog& catalog);

} // namespace rackcast::validation
