#include "models/workload/serving/engine_memory.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

constexpr double mebibyte = 1 << 20;

/// What SGLang leaves outside mem_fraction_static by default, in MiB.
double sglang_margin(const ServeConfig& config, const GpuSpec& gpu, std::int64_t batch_tokens) {
  constexpr double metadata = 512;
  constexpr double for_each_token = 1.5;
  constexpr std::int64_t fewest_tokens = 2048;
  constexpr double for_each_graph_row = 2;
  constexpr double for_each_gpu = 128;
  constexpr double least_on_large_gpu = 10 * 1024;
  constexpr double for_draft = 2 * 1024;

  const std::vector<int>& graphs = config.engine.graph_batches;
  const double graph_rows = graphs.empty() ? 0 : graphs.back();
  double margin = metadata + for_each_token * std::max(batch_tokens, fewest_tokens) +
                  for_each_graph_row * graph_rows + for_each_gpu * config.gpus_per_replica();
  if (config.attention_dp > 1) {
    // Each group's graphs have room for every group's tokens.
    margin += graph_rows * config.attention_dp * (graph_rows > 300 ? 4.5 : 3);
  }
  if (gpu.memory.real() > 60 * 1024 * mebibyte) {
    margin = std::max(margin, least_on_large_gpu);
  }
  return margin + (config.speculation ? for_draft : 0);
}

} // namespace

double communicator_bytes(const ServeConfig& config, const GpuSpec& gpu) {
  if (config.engine.kv_fraction_of == catalog::FractionOf::free) {
    return 0;
  }
  // One communicator was measured at these sizes on NVLink, where it has 24 channels, and the size goes with
  // the channels (github.com/NVIDIA/nccl, issues 964 and 864). Over PCIe, 4 channels are assumed.
  const auto communicator = [&gpu](int ranks) {
    const double on_nvlink = ranks == 1 ? 0 : (ranks == 2 ? 544 : 688) * mebibyte;
    return gpu.is_card() ? on_nvlink * 4 / 24 : on_nvlink;
  };
  // A stage has the engine's own communicator and PyTorch's. What vLLM maps of its peers on NVLink is not
  // documented: this is what its log of Qwen2-72B on two H100s leaves unexplained.
  const bool maps_peers =
      config.engine.kv_fraction_of == catalog::FractionOf::total && config.tp > 1 && !gpu.is_card();
  return 2 * communicator(config.gpus_per_stage()) + communicator(config.pp) +
         (maps_peers ? 512 * mebibyte : 0);
}

double kv_fraction(const ServeConfig& config, const GpuSpec& gpu, std::int64_t batch_tokens) {
  constexpr double usual = 0.9;
  if (config.engine.kv_fraction || config.engine.kv_fraction_of != catalog::FractionOf::initial) {
    return config.engine.kv_fraction.value_or(usual);
  }
  return std::max(1 - sglang_margin(config, gpu, batch_tokens) * mebibyte / gpu.memory.real(), 0.0);
}

double kv_cache_budget(const ServeConfig& config, const GpuSpec& gpu, const GpuContents& contents,
                       double fraction) {
  const double left = usable_memory(gpu) - contents.bytes();
  if (config.engine.kv_fraction_of == catalog::FractionOf::free) {
    return left * fraction;
  }
  if (config.engine.kv_fraction_of == catalog::FractionOf::total) {
    // vLLM starts counting once the CUDA context exists, which its logs show as half a GiB.
    const double context = std::min(512 * mebibyte, gpu.memory_reserve.real());
    return left - std::max((1 - fraction) * gpu.memory.real() - context, 0.0);
  }
  // The activations have to fit in the rest, which SGLang does not check. Where they would not, the cache
  // gives way here.
  return std::min(fraction * (usable_memory(gpu) - contents.communicators) - contents.weights, left);
}

} // namespace rackcast::workload
