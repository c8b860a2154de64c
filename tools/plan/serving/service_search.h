#pragma once

#include "tools/plan/serving/layout_screen.h"

namespace rackcast::plan {

/// A design that meets the target.
struct ServiceCandidate {
  ServiceDesign design;
  double gpus = 0;
  int nodes = 1;
  /// With the rates of the whole service.
  ServiceVerdict verdict;
  /// Whether the whole service was simulated, rather than one replica.
  bool confirmed = false;
};

/// What the search found on one kind of cluster.
struct ServiceFindings {
  /// Best first. The first is confirmed, and also meets the target in the scenario as it is written.
  std::vector<ServiceCandidate> candidates;
  /// That run of the first.
  ServiceTrial as_written;
  std::vector<RejectedLayout> rejected;

  /// Where there is no candidate, a mistake in the scenario that is the reason.
  std::exception_ptr error;
};

/// Screens the layouts of shared and of separate pools, and confirms the leaders on the whole service.
/// Progress goes from `from` to `to`. `exhaustive` screens and confirms every layout that is not far behind.
ServiceFindings search_service(ServiceTrials& trials, const Demand& demand, bool exhaustive, double from,
                               double to);

} // namespace rackcast::plan
