#pragma once

#include "models/gpu/timed_kernel.h"
#include "sim/engine.h"

#include <memory>

namespace rackcast {

/// One GPU at run time. Kernels that run together share its SMs and HBM bandwidth max-min fairly, after
/// communication has taken its load. Events happen only where that set changes.
class Device {
public:
  /// `gpu` must outlive it.
  Device(Engine& engine, const GpuSpec& gpu) : engine_(&engine), gpu_(&gpu) {}

  /// Starts `kernel`, which must outlive the run, at once. Streams are the caller's business.
  void launch(const TimedKernel& kernel, Callback done);
  /// A negative load takes an earlier one away.
  void add_load(Load load);
  /// From `at` on, kernels take `factor` times as long as on a healthy GPU.
  void slow_down(Time at, double factor);

  [[nodiscard]] Load load() const { return load_; }
  [[nodiscard]] double slowdown() const { return slowdown_; }
  /// Whether the slowdown stays as it is for the whole run.
  [[nodiscard]] bool steady() const { return later_slowdowns_.empty(); }

private:
  struct Running {
    const TimedKernel* kernel;
    Callback done;
    /// Of the whole kernel, at its present share.
    Time duration;
    Time end;
  };

  [[nodiscard]] std::vector<Time> shared_durations() const;
  void pace(Running& running, Time healthy_duration) const;
  void reschedule();
  void on_kernel_end(std::int64_t version);
  void on_slowdown(std::int64_t index);

  Engine* engine_;
  const GpuSpec* gpu_;
  std::vector<Running> running_;
  Load load_;
  double slowdown_ = 1;
  std::int64_t version_ = 0;
  std::vector<double> later_slowdowns_;
};

/// The GPUs of a cluster, each made when it is first used.
class Devices {
public:
  Devices(Engine& engine, const GpuSpec& gpu, int count) : engine_(&engine), gpu_(&gpu), devices_(count) {}

  Device& operator[](int gpu) {
    if (!devices_[gpu]) {
      devices_[gpu] = std::make_unique<Device>(*engine_, *gpu_);
    }
    return *devices_[gpu];
  }
  [[nodiscard]] const GpuSpec& spec() const { return *gpu_; }

private:
  Engine* engine_;
  const GpuSpec* gpu_;
  std::vector<std::unique_ptr<Device>> devices_;
};

} // namespace rackcast
