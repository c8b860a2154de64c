#pragma once

#include "models/network/network.h"
#include "models/scenario/outcome.h"
#include "models/scenario/scenario_spec.h"
#include "models/workload/graph/watcher.h"
#include "rackcast/simulate.h"

namespace rackcast::scenario {

/// Follows a run, for reports and timelines, and changes nothing.
class RunWatcher : public workload::WorkloadWatcher {
public:
  /// Once for each job, in order, as it is given its GPUs.
  virtual void on_placed(const JobEntry& job, std::span<const GpuId> gpus) = 0;
  /// Any workload that is watched from now on belongs to the job at this position in `jobs`.
  virtual void on_prepare(std::size_t job) = 0;
  /// The last call, while the world and the jobs still exist.
  virtual void on_result(const Outcome& outcome, const workload::World& world) = 0;
};

/// Runs a scenario. Throws InputError, CannotFinish or OutOfMemory. Several threads may run one spec at once,
/// and they take turns if they do not fit in memory together.
Outcome run(const ScenarioSpec& spec, const RunOptions& options = {}, RunWatcher* watcher = nullptr);

/// The counters of a fabric's ports at several moments of a run.
struct PortSamples {
  /// By LinkId. Empty for a link off the fabric.
  std::vector<std::string> names;
  /// By moment, and then by LinkId. Moments after the end of the run are left out.
  std::vector<std::vector<network::PortTotals>> totals;
  /// Of a full packet's bytes on the wire.
  double payload_share = 1;
};

/// Runs a scenario packet by packet, but only until the last of `moments`, which rise.
PortSamples sample_ports(const ScenarioSpec& spec, std::span<const Time> moments, RunOptions options);

} // namespace rackcast::scenario
