#pragma once

#include "models/workload/executor.h"

namespace rackcast {

/// Who waits for whom in a run that has stopped short. `stands_for` lists, for each rank of the cast, the
/// ranks that the user knows it as.
std::string describe_deadlock(const Script& script, const Cast& cast, const Executor& executor,
                              const std::vector<std::vector<RankId>>& stands_for);

} // namespace rackcast
