#include "models/workload/serving/serve_placement.h"

#include "models/workload/job/job.h"
#include "models/workload/training/gpu_choice.h"

#include <algorithm>
#include <tuple>

namespace rackcast::workload {
namespace {

std::vector<GpuId> choose_pool_gpus(const ServeConfig& config, std::span<const GpuId> offered, World& world) {
  if (config.gpus_per_stage() == 1) {
    return {offered.begin(), offered.begin() + std::int64_t{config.pp} * config.replicas};
  }
  TrainConfig alike{
      .parallel = {.tp = config.tp, .pp = config.pp, .dp = config.replicas * config.attention_dp}};
  if (config.attention_dp > 1) {
    alike.model.experts = config.model.experts;
    alike.parallel.ep = config.attention_dp;
    alike.parallel.expert_tp = config.tp;
  }
  return choose_training_gpus(alike, offered, world.topology, world.warnings).gpus;
}

} // namespace

std::vector<GpuId> choose_serving_gpus(const ServeConfig& config, std::span<const GpuId> offered,
                                       World& world) {
  std::ignore = take_gpus(offered, config.gpus(),
                          config.prefill        ? "prefill"
                          : config.replicas > 1 ? "replicas"
                                                : "parallel");
  std::vector<GpuId> gpus = choose_pool_gpus(config, offered, world);
  if (config.prefill) {
    std::vector<GpuId> taken = gpus;
    std::ranges::sort(taken);
    std::vector<GpuId> rest{offered.begin(), offered.end()};
    std::erase_if(rest, [&taken](GpuId gpu) { return std::ranges::binary_search(taken, gpu); });
    const std::vector<GpuId> more = choose_pool_gpus(config.for_prefill(), rest, world);
    gpus.insert(gpus.end(), more.begin(), more.end());
  }
  return gpus;
}

} // namespace rackcast::workload
