#include "models/workload/serving/serve_placement.h"

#include "models/workload/job/job.h"
#include "models/workload/training/gpu_choice.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace rackcast::workload {
namespace {

std::vector<GpuId> choose_pool_gpus(const ServeConfig& config, GpuOffer& offered, World& world) {
  if (config.gpus_per_stage() == 1) {
    return take_gpus(offered, std::int64_t{config.pp} * config.replicas, "replicas");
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

std::vector<GpuId> choose_in_one_pool(const ServeConfig& config, GpuOffer& offered, World& world) {
  const std::string key = config.prefill ? "prefill" : config.replicas > 1 ? "replicas" : "parallel";
  GpuOffer alike = offer_in_one_pool(offered, config.gpus(), world.topology, "a service", key);
  std::vector<GpuId> gpus = choose_pool_gpus(config, alike, world);
  if (config.prefill) {
    std::vector<GpuId> taken = gpus;
    std::ranges::sort(taken);
    GpuOffer rest = alike.only([&taken](GpuId gpu) { return !std::ranges::binary_search(taken, gpu); });
    std::ranges::copy(choose_pool_gpus(config.for_prefill(), rest, world), std::back_inserter(gpus));
  }
  return gpus;
}

/// The job's own replicas keep out of the prefill pool, unless nothing else is on offer.
std::vector<GpuId> choose_in_two_pools(const ServeConfig& config, GpuOffer& offered, World& world) {
  const Topology& topology = world.topology;
  const topology::NumberedPool& pool = topology.pool_named(*config.prefill->pool, "prefill.pool");
  const auto in_pool = [&](GpuId gpu) { return pool.gpus.contains(gpu % topology.gpu_count()); };
  GpuOffer inside = offered.only(in_pool);
  GpuOffer outside = offered.only(std::not_fn(in_pool));
  if (!outside.at(0)) {
    return choose_in_one_pool(config, inside, world);
  }
  const ServeConfig prefill = config.for_prefill();
  if (!inside.at(prefill.gpus() - 1)) {
    throw BadSetting(
        "prefill.pool",
        fmt::format("the prefill replicas need {} but this pool offers {}; give it more nodes, or "
                    "use fewer replicas",
                    counted(prefill.gpus(), "GPU"), format_count(std::ssize(inside.all()))));
  }
  const std::int64_t own = config.gpus() - prefill.gpus();
  GpuOffer alike =
      offer_in_one_pool(outside, own, topology, "a service", config.replicas > 1 ? "replicas" : "parallel");
  std::vector<GpuId> gpus = choose_pool_gpus(config, alike, world);
  std::ranges::copy(choose_pool_gpus(prefill, inside, world), std::back_inserter(gpus));
  return gpus;
}

} // namespace

std::vector<GpuId> choose_serving_gpus(const ServeConfig& config, GpuOffer& offered, World& world) {
  return config.prefill && config.prefill->pool ? choose_in_two_pools(config, offered, world)
                                                : choose_in_one_pool(config, offered, world);
}

} // namespace rackcast::workload
