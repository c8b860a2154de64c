#pragma once

#include "tools/plan/cluster_options.h"
#include "tools/plan/plan_candidate.h"

namespace rackcast::plan {

/// Writes a candidate as Megatron-LM's arguments and command, or else the reason that it has none.
void report_megatron(const Record& record, const ClusterOption& cluster, const PlanCandidate& candidate);

} // namespace rackcast::plan
