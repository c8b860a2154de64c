#include "models/workload/training/advice/advice.h"
#include "models/workload/training/idle_keys.h"

#include <fmt/core.h>

namespace rackcast::workload {

void warn_of_idle_framework_keys(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu,
                                 bool overheads, Warnings& warnings) {
  const IdleKeyWarner warn_without{warnings};
  warn_without(config.parallel.reshard_after_forward && layout.zero_stage < 3, "reshard_after_forward",
               "zero_stage 3");
  warn_without(config.optimizer == Optimizer::muon && config.model.family == catalog::ModelFamily::resnet,
               "optimizer: muon", "a transformer");
  if (!config.framework_source.is_mapping()) {
    return;
  }
  std::vector<std::string_view> warned;
  const auto warn_if = [&](bool idle, std::initializer_list<std::string_view> keys, std::string_view reason) {
    for (const std::string_view key : keys) {
      if (idle && config.framework_source.find(key) != nullptr && std::ranges::count(warned, key) == 0) {
        warned.push_back(key);
        warnings.add(fmt::format("framework.{} has no effect: {}", key, reason));
      }
    }
  };
  const int expert_shards = config.model.experts > 0 ? layout.expert.shards : 1;
  const int expert_copies = config.model.experts > 0 ? expert_shards * layout.expert.replicas : 1;
  const catalog::Overlap& overlap = config.framework.overlap;
  warn_if(config.parallel.zero_stage.has_value(), {"zero_stage"}, "parallel.zero_stage overrides it");
  const bool alone = layout.dense.shards * layout.dense.replicas * expert_copies == 1;
  warn_if(alone, {"overlap.gradients", "overlap.parameters", "fp32_reduction"},
          "there are no data-parallel copies");
  warn_if(layout.dense.shards * expert_shards == 1, {"overlap.parameters"}, "no parameters are sharded");
  const auto warn_of_buckets_if = [&](bool idle, std::string_view reason) {
    warn_if(idle, {"bucket", "bucket_parameters", "bucket_parameters_per_replica", "bucket_every_chunk"},
            reason);
  };
  warn_of_buckets_if(alone, "there are no data-parallel copies");
  warn_of_buckets_if(layout.zero_stage == 3, "under ZeRO-3 each layer travels alone");
  warn_of_buckets_if(layout.zero_stage < 2 && !overlap.gradients &&
                         (layout.zero_stage == 0 || !overlap.parameters),
                     "without overlap the gradients travel all together");
  warn_if(config.framework.bucket.has_value(), {"bucket_parameters", "bucket_parameters_per_replica"},
          "framework.bucket overrides it");
  warn_if(layout.pp == 1, {"bucket_every_chunk", "reshard_in_pipelines"}, "there is no pipeline");
  warn_if(layout.zero_stage < 3, {"reshard_in_pipelines"}, "it needs zero_stage 3");
  warn_if(config.parallel.reshard_after_forward.has_value(), {"reshard_in_pipelines"},
          "parallel.reshard_after_forward overrides it");
  warn_if(config.precision != Precision::bf16 || config.optimizer != Optimizer::adam ||
              layout.zero_stage == 3,
          {"master_remainders"}, "it needs bf16, Adam and a zero_stage below 3");
  warn_if(layout.pp == 1, {"overlap.pipeline", "overlap.plain_1f1b", "split_pipeline_messages"},
          "there is no pipeline");
  warn_if(layout.schedule.splits_backward, {"overlap.pipeline"}, "the schedule always overlaps its messages");
  const bool plain = layout.passes_of(0).batches_messages;
  warn_if(plain && !overlap.plain_1f1b, {"overlap.pipeline"},
          "without virtual stages, 1F1B also needs overlap.plain_1f1b");
  warn_if(!plain, {"overlap.plain_1f1b"}, "the schedule is another");
  warn_if(!overlap.pipeline, {"overlap.plain_1f1b"}, "overlap.pipeline is off");
  warn_if(layout.tp == 1, {"overlap.tensor", "split_pipeline_messages"}, "tp is 1");
  warn_if(!layout.sequence_parallel, {"overlap.tensor"}, "it needs parallel.sequence_parallel");
  warn_if(layout.sequence_parallel, {"split_pipeline_messages"}, "sequence parallelism already splits them");
  warn_if(!config.quantised(),
          {"fp8_parameters", "fp8_expert_activations", "compiles_fp8", "fp8_cast_traffic"},
          fmt::format("the precision is {}", name_of(config.precision)));
  warn_if(config.model.experts == 0, {"fp8_expert_activations"}, "the model has no experts");
  warn_if(config.framework.fused_pointwise, {"compiles_fp8"}, "fused_pointwise is on already");
  warn_if(config.fuses_pointwise() != config.framework.fused_pointwise, {"fused_pointwise"},
          "compiles_fp8 overrides it");
  warn_if(!config.model.is_transformer(), {"fused_loss"}, "the model has no vocabulary");
  warn_if(config.activation_bytes() == 4, {"fp32_reduction"}, "everything is in 32 bits already");
  warn_if(!overheads, {"step_overhead", "host_time", "cuda_graphs", "gpu_spread"}, "overheads are off");
  warn_if(config.framework.cuda_graphs == catalog::CudaGraphs::full, {"host_time"},
          "the whole step is one CUDA graph");
  warn_if(gpu.generation.dynamic_tiles, {"interference"}, "the GPU hands tiles to whichever SMs are free");
  warn_if(config.precision != Precision::fp8, {"fp8_dispatch"}, "the precision is not fp8");
  warn_if(layout.ep == 1, {"fp8_dispatch"}, "ep is 1");
  warn_if(!config.experts.dispatcher.fp8_dispatch, {"fp8_dispatch"}, "the dispatcher cannot send FP8");
  warn_if(config.experts.fp8_dispatch.has_value(), {"fp8_dispatch"}, "experts.fp8_dispatch overrides it");
  warn_if(config.recompute != Recompute::selective, {"selective_per_operator"}, "recompute is not selective");
  warn_if(!config.recomputed_parts.empty(), {"selective_per_operator"}, "recompute names its parts");
  warn_if(layout.gpus() == 1, {"gpu_spread"}, "the job has one GPU");
  warn_if(layout.gpus() == 1 && !config.host.copies(), {"interference"}, "the job has one GPU");
}

} // namespace rackcast::workload
