#include "models/gpu/costs.h"

#include <algorithm>
#include <cmath>

namespace rackcast::gpu {
namespace {

KernelCost cost_of(const GpuSpec& /*gpu*/, const FixedKernel& kernel, GpuOffer /*offer*/) {
  return {.seconds = kernel.duration.seconds()};
}

KernelCost cost_of(const GpuSpec& gpu, const LumpedKernel& kernel, GpuOffer offer) {
  const double seconds = kernel.duration.seconds();
  if (seconds == 0) {
    return {};
  }
  // As on the roofline, the fourth powers of the SMs' time, the memory's and the rest add up to the whole's.
  const auto weight = [seconds](double part) { return std::pow(part / seconds, 4); };
  const double compute = weight(kernel.sm_seconds);
  const double memory =
      weight(kernel.hbm_bytes / (gpu.memory_bandwidth.bytes_per_s() * gpu.tuning.memory_efficiency));
  const double growth =
      compute * (std::pow(gpu.sms / offer.sms, 4) - 1) + memory * (std::pow(offer.hbm_share, -4) - 1);
  return {.seconds = seconds * std::pow(1 + growth / std::max(compute + memory, 1.0), 0.25),
          .hbm_bytes = kernel.hbm_bytes,
          .sms = offer.sms};
}

} // namespace

KernelCost kernel_cost(const GpuSpec& gpu, const Kernel& kernel, GpuOffer offer) {
  return std::visit([&](const auto& kind) { return cost_of(gpu, kind, offer); }, kernel);
}

void add_step(KernelCost& total, const KernelCost& step) {
  total.seconds += step.seconds;
  total.flops += step.flops;
  total.hbm_bytes += step.hbm_bytes;
  total.joules += step.joules;
  total.sms = std::max(total.sms, step.sms);
}

double launch_seconds(const GpuSpec& gpu, Timing timing) {
  const catalog::GpuTuning& tuning = gpu.tuning;
  const std::array costs{Time{}, tuning.graph_launch, tuning.stream_launch, tuning.sync_launch};
  return costs[static_cast<std::size_t>(timing)].seconds();
}

double result_bytes(Precision precision) {
  return std::max(element_bytes(precision), 2.0);
}

double weight_bytes(const Gemm& gemm) {
  if (gemm.packed_bytes) {
    return *gemm.packed_bytes;
  }
  // Half of a sparse operand's values are stored, with two bits each for their places.
  return gemm.sparse ? (element_bytes(gemm.precision) + 0.25) / 2 : element_bytes(gemm.precision);
}

double operand_bytes(const Attention& attention) {
  const double rows =
      1.0 * attention.heads * attention.seq_q + 1.0 * attention.kv_heads * attention.keys_read();
  return attention.batch * rows * attention.width() * element_bytes(attention.precision) *
         (attention.pass == AttentionPass::backward ? 2 : 1);
}

double footprint_bytes(const Kernel& kernel) {
  if (const auto* gemm = std::get_if<Gemm>(&kernel)) {
    return gemm->batch *
           (element_bytes(gemm->precision) * gemm->m * gemm->k + weight_bytes(*gemm) * gemm->k * gemm->n +
            result_bytes(gemm->precision) * gemm->m * gemm->n);
  }
  if (const auto* attention = std::get_if<Attention>(&kernel)) {
    const double scores = attention->implementation.fused ? 0 : attention->queries() * attention->keys_read();
    return operand_bytes(*attention) + scores * result_bytes(attention->precision);
  }
  if (const auto* copy = std::get_if<EngineCopy>(&kernel)) {
    return copy->size.real();
  }
  const auto* streaming = std::get_if<MemoryBound>(&kernel);
  return streaming != nullptr ? streaming->bytes / 2 : 0; // It may write in place.
}

} // namespace rackcast::gpu
