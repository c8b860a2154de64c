#include "models/gpu/costs.h"

#include <algorithm>

namespace rackcast {
namespace {

KernelCost cost_of(const GpuSpec& /*gpu*/, const FixedKernel& kernel, GpuOffer /*offer*/) {
  return {.seconds = kernel.duration.seconds()};
}

} // namespace

KernelCost kernel_cost(const GpuSpec& gpu, const Kernel& kernel, GpuOffer offer) {
  return std::visit([&](const auto& kind) { return cost_of(gpu, kind, offer); }, kernel);
}

void add_step(KernelCost& total, const KernelCost& step) {
  total.seconds += step.seconds;
  total.flops += step.flops;
  total.hbm_bytes += step.hbm_bytes;
  total.sms = std::max(total.sms, step.sms);
}

double launch_seconds(const GpuSpec& gpu, Timing timing) {
  const GpuTuning& tuning = gpu.tuning;
  const std::array costs{Time{}, tuning.graph_launch, tuning.stream_launch, tuning.sync_launch};
  return costs[static_cast<std::size_t>(timing)].seconds();
}

} // namespace rackcast
