#pragma once

#include "validation/rows/rows.h"

namespace rackcast {

/// Sets `cluster` to `nodes` of the catalog's node for the row's `gpu`, changed by whichever of these cells
/// are filled: gpus_per_node, intra, fabric, nic_gbps and nics_per_node. `job` is the path of the job's
/// settings, such as `jobs.0.train`, whose `nccl` key names a fabric that is neither InfiniBand nor RoCE.
void set_cluster(RowScenario& scenario, const Row& row, const Catalog& catalog, int nodes,
                 std::string_view job);

} // namespace rackcast
