#pragma once

#include "models/collective/plan.h"
#include "models/network/network.h"

namespace rackcast {

/// Runs collectives on a back end. Meeting the ranks, and loading their GPUs, is the caller's business.
class CollectiveRunner {
public:
  CollectiveRunner(Engine& engine, Network& network);
  /// `plan` outlives the run. Calls `done` from a later event.
  void run(const CollectivePlan& plan, Callback done);
};

} // namespace rackcast
