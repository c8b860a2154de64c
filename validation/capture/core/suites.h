#pragma once

#include "core/cases.h"

#include <vector>

namespace rackcast::capture {

/// The full suite holds every case of the quick one.
enum class Suite { quick, full };

using Cases = std::vector<Case>;

Cases gemm_cases(Suite suite);
Cases attention_cases(Suite suite);
Cases memory_cases(Suite suite);
Cases transfer_cases(Suite suite, Route route);
Cases occupancy_cases(Suite suite, int sms);
Cases collective_cases(Suite suite);
Cases overlap_cases(Suite suite);
Cases rail_cases();
Cases sustained_cases();

} // namespace rackcast::capture
