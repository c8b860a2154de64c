#pragma once

#include "models/workload/serving/forward_pass.h"

#include <unordered_map>

namespace rackcast::workload {

/// Kernels added up, as they run on a healthy GPU with nothing beside them, and without their launches.
struct KernelSum {
  double seconds = 0;
  double joules = 0;
  int count = 0;

  KernelSum operator+(const KernelSum& other) const {
    return {seconds + other.seconds, joules + other.joules, count + other.count};
  }
};

struct RepeatedCall {
  StageCall made;
  int repeats = 0;
};

/// Of one stage's pass over a batch.
struct PassCost {
  KernelSum kernels;
  /// Of the layers, of the output, and of a draft's own tokens.
  std::array<std::span<const RepeatedCall>, 3> calls;
};

/// The sums of forward_pass()'s kernels, remembered by shape.
class PassCosts {
public:
  /// Both must outlive it.
  PassCosts(const ServeConfig& config, const GpuSpec& gpu, int stage)
      : config_(&config), gpu_(&gpu), stage_(stage) {}

  /// Its calls last until the next is asked for. Throws BadSetting if the GPU cannot run a kernel.
  PassCost of(const BatchShape& shape);
  /// The same pass step by step, and the time of one of its kernels.
  [[nodiscard]] std::vector<ForwardUnit> units(const BatchShape& shape) const {
    return forward_pass(*config_, *gpu_, stage_, shape);
  }
  double seconds(const ForwardStep& step);

private:
  struct Part {
    KernelSum kernels;
    std::vector<RepeatedCall> calls;
  };
  using Memo = std::unordered_map<std::uint64_t, Part>;

  gpu::KernelCost cost_of(const gpu::Kernel& kernel);
  Part add_up(const BatchShape& shape);
  const Part& recall(Memo& memo, std::uint64_t key, const BatchShape& shape);
  KernelSum decoding(std::int64_t sequences, std::int64_t length);

  const ServeConfig* config_;
  const GpuSpec* gpu_;
  int stage_;
  Memo by_tokens_;
  Memo by_answers_;
  Memo by_drafted_;
  std::unordered_map<std::int64_t, KernelSum> by_decodes_;
  /// A GEMM's tiles take long to choose. By a hash of its sizes and precision.
  std::unordered_map<std::uint64_t, gpu::KernelCost> gemms_;
};

} // namespace rackcast::workload
