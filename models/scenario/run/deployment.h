#pragma once

#include "models/operations/energy/power.h"
#include "models/scenario/run/memory_fit.h"
#include "models/scenario/run/platform.h"
#include "models/scenario/run/tenancy.h"
#include "models/workload/graph/host_work.h"
#include "models/workload/serving/resource_users.h"

#include <utility>

namespace rackcast::scenario {

class RunWatcher;

/// A scenario's cluster as built, with its jobs placed on it and ready to start.
class Deployment {
public:
  /// `spec`, `engine` and `watcher`, which may be null, outlive it. `faults` stand in place of the
  /// scenario's.
  Deployment(const ScenarioSpec& spec, Engine& engine, bool exact, RunWatcher* watcher,
             std::optional<FaultTimeline> faults = {});
  Deployment(const Deployment&) = delete;
  Deployment& operator=(const Deployment&) = delete;

  [[nodiscard]] const ScenarioSpec& spec() const { return spec_; }
  [[nodiscard]] const Platform& platform() const { return platform_; }
  [[nodiscard]] workload::World& world() { return world_; }
  /// By pool, under the caps and the cooling of `operations`.
  [[nodiscard]] std::span<const operations::GpuPowerRange> gpu_power() const { return gpu_power_; }
  /// By their position in `jobs`. The GPUs are the physical ones, in rank order.
  [[nodiscard]] workload::Job& job(std::size_t index) const { return *jobs_[index]; }
  [[nodiscard]] std::span<const GpuId> gpus_of(std::size_t job) const { return gpus_[job]; }
  [[nodiscard]] const Tenant* tenant(std::size_t job) const { return tenancy_.tenant(job); }

  /// Under `operations`: the kernels that jobs have reported since the last call.
  [[nodiscard]] std::vector<network::KernelRuns> take_kernels() { return std::exchange(kernels_, {}); }

  /// Gives memory to the jobs whose `start` is now. Throws CannotFinish if they do not fit.
  void admit_starting_jobs();
  /// The job has ended for good.
  void release(std::size_t job);

private:
  /// The cluster with its GPUs slowed to their caps and their cooling.
  catalog::ClusterSpec power_limited_cluster();
  void place_jobs(RunWatcher* watcher);

  const ScenarioSpec& spec_;
  Warnings warnings_;
  /// By pool.
  std::vector<operations::GpuPowerRange> gpu_power_;
  Platform platform_;
  std::vector<network::KernelRuns> kernels_;
  network::TrafficLedger ledger_;
  collective::CollectiveRunner collectives_;
  workload::World world_;
  std::optional<workload::ResourceUsers> users_;
  std::vector<int> jobs_on_node_;
  workload::SharedHosts hosts_;
  Tenancy tenancy_;
  std::vector<std::unique_ptr<workload::Job>> jobs_;
  std::vector<std::vector<GpuId>> gpus_;
  std::vector<MemoryFit> memories_;
};

} // namespace rackcast::scenario
