#pragma once

#include "models/gpu/kernel.h"
#include "models/gpu/load.h"

namespace rackcast {

/// What is left of a GPU for compute kernels beside `load`.
GpuOffer offer_beside(const GpuSpec& gpu, Load load);

/// A kernel on one kind of GPU, which remembers its time under each load that it has met.
class TimedKernel {
public:
  /// `gpu` must outlive it. Every run takes `time_scale` times its cost, plus `launch_seconds`. Throws
  /// BadSetting as kernel_cost() does.
  TimedKernel(const GpuSpec& gpu, Kernel kernel, double launch_seconds, double time_scale = 1);

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] KernelCost cost(GpuOffer offer) const;
  [[nodiscard]] Time alone() const { return times_.front().second; }
  [[nodiscard]] Time beside(Load load) const;

private:
  const GpuSpec* gpu_;
  Kernel kernel_;
  double launch_seconds_;
  double time_scale_;
  mutable std::vector<std::pair<Load, Time>> times_;
};

} // namespace rackcast
