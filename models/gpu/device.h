#pragma once

#include "models/gpu/timed_kernel.h"
#include "sim/engine.h"

#include <memory>
#include <unordered_map>

namespace rackcast::topology {
class NumberedCluster;
} // namespace rackcast::topology

namespace rackcast::gpu {

/// Runs the kernels of devices that are shares of one GPU, and knows each device by its seat.
class DeviceArbiter {
public:
  virtual ~DeviceArbiter() = default;
  virtual void launch(int seat, const TimedKernel& kernel, Callback done) = 0;
  /// The device's load or slowdown has changed.
  virtual void on_change(int seat) = 0;
  /// Whether the seats have the GPU one after another, and not at once.
  [[nodiscard]] virtual bool in_turns() const = 0;
};

/// One GPU, or one job's share of it, at run time. Kernels that run together share its SMs and HBM bandwidth
/// max-min fairly, after communication has taken its load. Events happen only where that set changes.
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

  /// These come before the run. A share suffers the faults of the whole GPU, which it must not outlive.
  void be_share_of(Device& whole);
  /// Leaves its kernels to `arbiter`.
  void take_seat(DeviceArbiter& arbiter, int seat);
  void admit_another_job() { several_jobs_ = true; }

  [[nodiscard]] Load load() const { return load_; }
  [[nodiscard]] double slowdown() const { return slowdown_; }
  /// Whether the slowdown stays as it is for the whole run, and no other share or pause can hold it up.
  [[nodiscard]] bool steady() const { return steady_; }
  /// Whether its work waits for a VM's turns and pauses.
  [[nodiscard]] bool takes_turns() const { return arbiter_ != nullptr && arbiter_->in_turns(); }
  /// Whether the kernels of another job or share may run beside its own.
  [[nodiscard]] bool contended() const { return several_jobs_ || (arbiter_ != nullptr && !takes_turns()); }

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
  bool steady_ = true;
  bool several_jobs_ = false;
  std::vector<Device*> shares_;
  DeviceArbiter* arbiter_ = nullptr;
  int seat_ = 0;
};

/// The GPUs of a cluster, or one job's shares of them, each made when it is first used.
class Devices {
public:
  /// Each GPU of `cluster`, or any number that are all `gpu`. Either must outlive it.
  Devices(Engine& engine, const topology::NumberedCluster& cluster);
  Devices(Engine& engine, const GpuSpec& gpu) : engine_(&engine), gpu_(&gpu) {}

  Device& operator[](int gpu) {
    std::unique_ptr<Device>& device = are_shares() ? shares_[gpu] : devices_[gpu];
    if (!device) {
      device = std::make_unique<Device>(*engine_, spec_of(gpu));
    }
    return *device;
  }
  /// False for a GPU that nothing has used or slowed, which so need not be made.
  [[nodiscard]] bool is_made(int gpu) const {
    return are_shares() ? shares_.contains(gpu) : devices_[gpu] != nullptr;
  }
  [[nodiscard]] const GpuSpec& spec_of(int gpu) const;
  [[nodiscard]] bool are_shares() const { return gpu_ != nullptr; }
  /// The part of a GPU that each device stands for, in accounts.
  [[nodiscard]] double fraction() const { return fraction_; }
  void set_fraction(double fraction) { fraction_ = fraction; }

private:
  Engine* engine_;
  /// One of these two is set.
  const topology::NumberedCluster* cluster_ = nullptr;
  const GpuSpec* gpu_ = nullptr;
  double fraction_ = 1;
  std::vector<std::unique_ptr<Device>> devices_;
  /// In their place, since a job has shares of few GPUs.
  std::unordered_map<int, std::unique_ptr<Device>> shares_;
};

} // namespace rackcast::gpu
