#pragma once

#include "models/workload/graph/program.h"
#include "models/workload/job/job_spec.h"
#include "models/workload/training/memory.h"

namespace rackcast::workload {

/// One steady step of training.
struct TrainSpec final : JobSpec {
  TrainConfig config;
  bool check_memory = true;
  collective::NcclSettings nccl;

  /// `config` with the usual framework, and the GPU's usual attention, where it names none.
  [[nodiscard]] TrainConfig config_for(const GpuSpec& gpu, const Catalog& catalog) const;

  /// The stages of `layout` on `gpus`, in rank order. `spec_of` gives what a GPU is to the job.
  [[nodiscard]] StageGpus stages_on(const TrainLayout& layout, std::span<const GpuId> gpus,
                                    const std::function<const GpuSpec&(GpuId)>& spec_of,
                                    const Catalog& catalog) const;

  [[nodiscard]] JobKind kind() const override;
  void declare(Keys& keys, const Catalog& catalog) override;
  [[nodiscard]] collective::NcclSettings* nccl_settings() override { return &nccl; }
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

struct TrainOutcome {
  double step_s = 0;
  /// About nine real runs in ten should lie between these.
  double step_low_s = 0;
  double step_high_s = 0;
  double tokens_per_s = 0;
  double flops_per_gpu_per_s = 0;
  double mfu = 0;
  /// Without the FLOPs that attention's mask saves.
  double causal_mfu = 0;
  /// Where the step goes, as the mean over the ranks.
  ByAccount<double> seconds{};
  /// The time of the slowest GPU, which paces every kernel in those, over an average one's.
  double straggling = 1;
  /// Of the fullest GPU, and what that GPU can hold.
  MemoryUse memory;
  double capacity_bytes = 0;
  double parameters = 0;
  TrainLayout layout;
  /// What the range of the step is made of.
  std::vector<PredictionError> errors;

  /// The job's part of one pool.
  struct Pool {
    std::string name;
    std::string gpu;
    int gpus = 0;
    /// The stages that have GPUs in it, and their layers.
    int stages = 0;
    int layers = 0;
    /// As the mean over its ranks.
    double compute_s = 0;
    /// Of its fullest GPU.
    double peak_bytes = 0;
    double capacity_bytes = 0;
  };
  /// Empty unless the job spans several.
  std::vector<Pool> pools;

  /// The kinds of communication that `seconds` tells apart.
  static constexpr std::array communication{Account::tensor, Account::context, Account::expert,
                                            Account::pipeline, Account::data};

  /// Writes `breakdown_s`.
  void report_breakdown(const Record& record) const;
};

} // namespace rackcast::workload
