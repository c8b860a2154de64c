#pragma once

#include "models/workload/executor.h"

namespace rackcast {

/// Who waits for whom in a run that has stopped short. `rank_numbers` gives the user's number for each rank.
std::string describe_deadlock(const Script& script, const Cast& cast, const Executor& executor,
                              std::span<const RankId> rank_numbers);

} // namespace rackcast
