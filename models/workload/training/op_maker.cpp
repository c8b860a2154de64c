#include "models/workload/training/op_maker.h"

#include <cmath>

namespace rackcast::workload {

namespace {

/// The passes of a cast over its 16-bit input, as Transformer Engine's quantisers make them.
int cast_passes(Scaling scaling) {
  // These find the tensor's largest value first.
  return scaling == Scaling::current || scaling == Scaling::nvfp4 ? 2 : 1;
}

} // namespace

double straggling(const TrainConfig& config, const TrainLayout& layout, bool overheads) {
  // The largest of n normal draws is about sqrt(2 ln n) standard deviations above their mean.
  return overheads ? 1 + config.framework.gpu_spread * std::sqrt(2 * std::log(layout.gpus())) : 1;
}

OpMaker::OpMaker(Script& script, const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu,
                 bool overheads)
    : script_(script), config_(config), layout_(layout), gpu_(gpu), overheads_(overheads),
      straggling_(straggling(config, layout, overheads)) {
  // The one launch of a whole step is part of step_overhead.
  script.launch_time = overheads && config.framework.cuda_graphs != catalog::CudaGraphs::full
                           ? config.framework.host_time
                           : Time{};
}

Op OpMaker::kernel(gpu::Kernel kernel, Account account, double time_scale, int repeats) const {
  Op op = script_.kernel({gpu_,
                          std::move(kernel),
                          overheads_ ? straggling_ * gpu::queued_launch_seconds(gpu_) : 0,
                          {straggling_ * time_scale,
                           gpu_.generation.dynamic_tiles ? 1 : config_.framework.interference, repeats}});
  op.account = op.idle_account = account_.value_or(account);
  return op;
}

Op OpMaker::repeated_gemm(gpu::Gemm gemm, int repeats) const {
  gemm.sustained = true;
  gemm.scaled_in_loop = element_bytes(gemm.precision) < 2 && config_.scaling == Scaling::blockwise &&
                        !gpu_.generation.block_scales;
  return kernel(gemm, Account::compute, 1 / config_.framework.matmul_efficiency, repeats);
}

Op OpMaker::expert_gemms(gpu::Gemm gemm) const {
  const std::int64_t experts = gemm.batch;
  const bool apart = config_.experts.gemm == ExpertGemm::separate;
  gemm.batch = apart ? 1 : experts;
  return for_experts(repeated_gemm(gemm, apart ? static_cast<int>(experts) : 1), experts);
}

Op OpMaker::for_experts(Op op, std::int64_t experts) const {
  // A grouped call loops over the experts in C++, where so many launches take the time of one from Python.
  constexpr std::int64_t launches_in_a_call = 12;
  const ExpertGemm kind = config_.experts.gemm;
  const std::int64_t launches = kind == ExpertGemm::separate ? experts
                                : kind == ExpertGemm::grouped
                                    ? 1 + (experts + launches_in_a_call / 2) / launches_in_a_call
                                    : 1;
  op.launches = static_cast<std::uint16_t>(std::min<std::int64_t>(launches, UINT16_MAX));
  return op;
}

Op OpMaker::attention(gpu::Kernel attention) const {
  return kernel(std::move(attention), Account::attention, 1 / config_.framework.matmul_efficiency);
}

Op OpMaker::pointwise(double bytes) const {
  return kernel(gpu::MemoryBound{.bytes = bytes * config_.framework.pointwise_traffic}, Account::pointwise,
                1);
}

Op OpMaker::cast(double elements) const {
  const Scaling scaling = config_.scaling_or_default();
  const int passes = cast_passes(scaling);
  const double bytes = elements * (passes * config_.activation_bytes() +
                                   narrow_layouts(scaling, gpu_) * element_bytes(config_.precision));
  return kernel(gpu::MemoryBound{.bytes = bytes / passes * config_.framework.fp8_cast_traffic},
                Account::pointwise, 1, passes);
}

Op OpMaker::collective(Slot slot, collective::CollectiveOp op, double bytes, Account account) const {
  constexpr double most_bytes = 0x1p53;
  return script_.collective(slot, {op, Bytes{std::llround(std::min(bytes, most_bytes))}}, account);
}

} // namespace rackcast::workload
