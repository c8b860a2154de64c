#pragma once

#include "models/scenario/scenario_spec.h"
#include "sim/memory_estimate.h"

namespace rackcast::scenario {

/// What a run would take of this machine's memory, found without building anything. Throws InputError for a
/// cluster that cannot be built.
MemoryEstimate estimate_memory(const ScenarioSpec& spec, bool exact);

} // namespace rackcast::scenario
