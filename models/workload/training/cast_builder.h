#pragma once

#include "models/workload/cast.h"
#include "models/workload/training/layout.h"

namespace rackcast {

/// Gives each rank its GPU, its groups and its program. Programs are numbered by stage and then, where there
/// are `programs_per_stage` above one, by place in the expert-parallel group.
Cast build_training_cast(const TrainConfig& config, const TrainLayout& layout, std::span<const GpuId> gpus,
                         int programs_per_stage);

} // namespace rackcast
