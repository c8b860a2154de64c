#pragma once

#include "models/workload/shortcuts/symmetry.h"

namespace rackcast::workload {

/// Folds replicas of a pipeline that differ only in the ways that routing has given their messages. The
/// messages leave the links between switches, and last as much longer as collisions there would make them.
/// Returns nothing unless there are many replicas, and trial runs show that collisions matter little.
std::optional<FoldedRanks> fold_replicas(const Script& script, const RankMap& rank_map,
                                         const Environment& environment);

} // namespace rackcast::workload
