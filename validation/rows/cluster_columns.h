#pragma once

#include "models/collective/settings.h"
#include "validation/rows/row_reader.h"

namespace rackcast::validation {

/// A scenario without jobs, on the catalog's usual node for the row's `gpu`, changed by whichever of these
/// cells are filled: gpus_per_node, intra, nvlink_domain, pcie_generation, fabric, nic_gbps, nics_per_node
/// and nics_used. `count_nodes` is given the GPUs in a node. `nccl` gets the transport of a fabric that is
/// neither InfiniBand nor RoCE.
scenario::ScenarioSpec read_cluster_columns(RowReader& reader, const std::function<int(int)>& count_nodes,
                                            collective::NcclSettings& nccl);

} // namespace rackcast::validation
