#pragma once

#include "tools/plan/cluster_options.h"
#include "tools/plan/plan_candidate.h"

namespace rackcast::plan {

/// Writes the winner as Megatron-LM's arguments and command. If it has none, writes the reason, and under
/// `runner_up` the best of the other candidates that has.
void report_megatron(const Record& record, std::span<const ClusterOption> clusters,
                     std::span<const PlanCandidate> candidates, const scenario::PlanGoals& goals);

} // namespace rackcast::plan
