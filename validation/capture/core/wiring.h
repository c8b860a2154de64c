#pragma once

// How GPUs are joined, as a row states it. Where hosts differ, the best equipped stands for all of them, so
// that a lost link or NIC makes a row slow and does not lower what is expected of it.

#include "core/groups.h"
#include "core/table.h"

namespace rackcast::capture {

/// Whether NCCL would reach another host's GPU over NVLink.
bool share_nvlink_fabric(const Gpu& first, const Gpu& second);

/// The group's hosts, in rank order.
std::vector<std::string> host_names(const Group& group, const std::vector<Gpu>& gpus);

/// The shape of a group, its NVLinks and PCIe, and across hosts its NICs and fabric.
Row wiring_cells(const Group& group, const std::vector<Gpu>& gpus);
/// The same for the host of a GPU that copies. `peer` is the PCI address of the target, or empty for the
/// host.
Row copy_wiring_cells(int source, const std::string& peer, const std::vector<Gpu>& gpus);

} // namespace rackcast::capture
