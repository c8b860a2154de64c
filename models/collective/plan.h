#pragma once

#include "models/gpu/load.h"
#include "models/topology/path.h"

#include <memory>

namespace rackcast {

/// One transfer of a collective: a channel's whole ring or tree, or several channels that take the same
/// links.
struct Lane {
  /// Plans of one communicator share their paths where they can.
  std::shared_ptr<const Path> path;
  double bytes = 0;
  Rate cap = Rate::unlimited();
};

/// How one call runs on one communicator. On a fluid back end its time follows from the fields here alone:
/// the lanes start `launch` after the last rank arrives, and it ends at the later of `floor` after that start
/// and `tail` after the last lane drains. Every rank ends together.
struct CollectivePlan {
  Time launch;
  Time floor;
  Time tail;
  std::vector<Lane> lanes;
  /// On each rank's GPU, at the rate that the call would reach alone.
  Load load;
  /// Payload that reaches its receivers, over all ranks.
  double delivered_bytes = 0;
};

} // namespace rackcast
