#pragma once

#include "core/gpu.h"

namespace rackcast::capture {

/// Of the host's fastest active RDMA NICs, those that share most of the PCI tree with the GPU at
/// `pci_bus_id`, or else its NUMA node. `ib_hca` is NCCL_IB_HCA, which limits the NICs that NCCL may use.
Nics find_nics(const std::string& pci_bus_id, const std::string& ib_hca, const std::string& sysfs = "/sys");

} // namespace rackcast::capture
