#pragma once

#include "models/network/back_ends.h"
#include "sim/memory_estimate.h"

namespace rackcast::network {

/// How much the jobs ask of a back end.
struct NetworkLoad {
  /// Under way at one time, each over one route.
  double transfers = 0;
  /// Across the fabric, over the whole run.
  double connections = 0;
};

/// Adds what the back end takes on a cluster with that many physical links.
void estimate_memory(BackEnd kind, std::int64_t links, NetworkLoad load, MemoryEstimate& estimate);

} // namespace rackcast::network
