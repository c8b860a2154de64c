#pragma once

#include "models/workload/graph/rank_map.h"
#include "models/workload/training/layout.h"

namespace rackcast::workload {

/// Gives each rank its GPU, its groups and its program. Programs are numbered by stage and then, where there
/// are `programs_per_stage` above one, by the entry of `program_of_expert_rank` for its place in the
/// expert-parallel group.
RankMap map_training_ranks(const TrainConfig& config, const TrainLayout& layout, std::span<const GpuId> gpus,
                           int programs_per_stage, std::span<const int> program_of_expert_rank = {});

} // namespace rackcast::workload
