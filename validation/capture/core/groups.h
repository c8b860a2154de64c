#pragma once

#include "core/gpu.h"

namespace rackcast::capture {

/// GPUs that run a case together, in rank order, as indices into the job's GPUs.
using Group = std::vector<int>;
/// Groups that run at the same time. No GPU is in two of them.
using Wave = std::vector<Group>;

// Each function takes the GPUs as assign_gpus() orders them, and gives waves to run one after another.

/// Every GPU alone; a process drives one at a time.
std::vector<Wave> each_gpu(const std::vector<Gpu>& gpus);
/// Every GPU alone, one in a host at a time, since neighbours share PCIe links.
std::vector<Wave> each_gpu_in_turn(const std::vector<Gpu>& gpus);
/// The GPUs of each host that has several.
std::vector<Wave> each_host(const std::vector<Gpu>& gpus);
/// All GPUs, if there are several hosts. Those of one NVLink partition have neighbouring ranks.
std::vector<Wave> all_hosts(const std::vector<Gpu>& gpus);
/// The GPUs of one index in two hosts. Hosts form a ring, so each has two peers to tell a slow end by.
std::vector<Wave> each_rail(const std::vector<Gpu>& gpus);

} // namespace rackcast::capture
