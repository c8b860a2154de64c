#pragma once

#include "tools/plan/serving/service_search.h"

namespace rackcast::plan {

/// One design under one load, simulated in the steady state.
struct FrontierPoint {
  ServiceDesign design;
  /// Nothing for the winner under the scenario's own requests.
  std::optional<int> clients;
  /// Output tokens a second: those that a user sees after the first, and all of them over the GPUs.
  double per_user = 0;
  double per_gpu = 0;
  double first_token_p99_s = 0;
};

/// Nothing for a service whose answers have no later tokens.
std::optional<FrontierPoint> point_of(const ServiceCandidate& candidate);

/// Loads the leading designs, and a replica of each tp, with ever more clients, and keeps the points that no
/// other beats in both rates, slowest user first. The target plays no part. `found` has a candidate.
std::vector<FrontierPoint> trace_frontier(ServiceTrials& trials, const Demand& demand,
                                          const ServiceFindings& found);

} // namespace rackcast::plan
