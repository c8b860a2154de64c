#pragma once

#include "core/groups.h"
#include "core/rig.h"
#include "core/table.h"

namespace rackcast::capture {

/// A case in a few words: `dtype=bf16 batch=1 m=16 n=6144 k=4096`.
std::string describe(const Case& test);
/// Where a group is, for a message: `node1 GPU 3`.
std::string describe(Table table, const Group& group, const std::vector<Gpu>& gpus);

/// The cells that say where a group ran: host, device, and for collectives the shape of the job and its
/// fabric.
Row group_cells(Table table, const Group& group, const std::vector<Gpu>& gpus);
/// The cells that say what a group of `ranks` GPUs ran, and what came of it.
Row result_cells(const Case& test, int ranks, const Reading& reading);
Row hardware_cells(const Gpu& gpu);

} // namespace rackcast::capture
