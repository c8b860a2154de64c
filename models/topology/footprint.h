#pragma once

#include "models/catalog/hardware/cluster_spec.h"
#include "sim/memory_estimate.h"

namespace rackcast::topology {

/// The physical links that a checked cluster will have, or somewhat fewer, found without building it. Throws
/// BadSetting as building it would.
std::int64_t least_links(const catalog::ClusterSpec& cluster);

/// What a Topology of that many takes.
MemoryPart memory_for_links(std::int64_t links);

} // namespace rackcast::topology
