#pragma once

#include "models/collective/plan.h"
#include "models/network/network.h"
#include "sim/pool.h"

namespace rackcast {

/// Runs collectives on a back end. Meeting the ranks, and loading their GPUs, is the caller's business.
class CollectiveRunner {
public:
  CollectiveRunner(Engine& engine, Network& network) : engine_(&engine), network_(&network) {}
  /// `plan` outlives the run. Calls `done` from a later event.
  void run(const CollectivePlan& plan, Callback done);

private:
  struct Run {
    const CollectivePlan* plan = nullptr;
    Callback done;
    Time earliest_end;
    std::size_t lanes_left = 0;
  };

  void start_lanes(std::int64_t index);
  void on_lane_done(std::int64_t index);

  Engine* engine_;
  Network* network_;
  Pool<Run> runs_;
};

} // namespace rackcast
