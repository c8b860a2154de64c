#pragma once

#include "models/workload/job/job_spec.h"
#include "models/workload/replay/trace.h"

namespace rackcast::workload {

enum class CollectiveTimes { simulated, traced };
constexpr auto names_of(CollectiveTimes /*tag*/) {
  return std::array{"simulated", "traced"};
}

/// A recorded job, run again on the scenario's cluster.
struct ReplaySpec final : JobSpec {
  static constexpr std::string_view key = "replay";

  /// The trace as the job names it, and as it was loaded. Copies of the spec share the latter.
  Node path;
  std::shared_ptr<const JobTrace> trace;
  std::optional<int> ranks;
  CollectiveTimes collectives = CollectiveTimes::simulated;
  /// Its name is empty if neither the job nor the trace names a GPU.
  GpuSpec traced_gpu;
  collective::NcclSettings nccl;

  [[nodiscard]] int width() const { return ranks.value_or(trace->width()); }
  /// The GPU to run on where the cluster names none. `traced_gpu` must be known. Throws InputError.
  [[nodiscard]] GpuSpec usual_gpu(const Catalog& catalog) const;

  [[nodiscard]] JobKind kind() const override;
  void declare(Keys& keys, const Catalog& catalog) override;
  [[nodiscard]] collective::NcclSettings* nccl_settings() override { return &nccl; }
  void read(const Catalog& catalog, const JobFiles& files) override;
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

struct ReplayOutcome {
  double step_s = 0;
  /// Where a step goes.
  double compute_s = 0;
  double communication_s = 0;
  double bubble_s = 0;
  double other_s = 0;
};

} // namespace rackcast::workload
