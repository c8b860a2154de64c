#pragma once

#include "core/gpu.h"

namespace rackcast::capture {

/// Of the host's fastest active RDMA NICs, those that share most of the PCI tree with the GPU at
/// `pci_bus_id`.
Nics find_nics(const std::string& pci_bus_id, const std::string& sysfs = "/sys");

} // namespace rackcast::capture
