#pragma once

#include "models/workload/training/memory.h"

namespace rackcast {

/// What follows a job's name to say why it does not fit, by kind of memory, and settings with which it would.
/// `domain` is the GPUs that share NVLink, which bounds the tensor parallelism on offer.
std::string explain_misfit(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu,
                           int domain);

} // namespace rackcast
