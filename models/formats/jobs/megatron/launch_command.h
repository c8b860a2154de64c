#pragma once

#include "models/workload/training/layout.h"

namespace rackcast::formats::megatron {

/// A job as Megatron-LM's arguments.
struct LaunchCommand {
  /// Each argument with its values. There are none if there are objections.
  std::vector<std::vector<std::string>> arguments;
  /// Why Megatron-LM cannot run the job.
  std::vector<std::string> objections;
  /// The keys of the job's framework that these arguments do not give Megatron-Core.
  std::vector<std::string> framework_differences;
};

/// Writes the arguments and reads them back, so that no key is lost unnoticed. `config` names its framework
/// and attention kernels, and `usual_attention` those of the GPU.
LaunchCommand launch_command(const workload::TrainConfig& config, const workload::TrainLayout& layout,
                             std::string_view usual_attention, const Catalog& catalog);

} // namespace rackcast::formats::megatron
