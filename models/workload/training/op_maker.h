#pragma once

#include "models/workload/graph/block_writer.h"
#include "models/workload/layers/steps.h"
#include "models/workload/training/layout.h"

namespace rackcast::workload {

/// The time of a job's slowest GPU over an average one's.
double straggling(const TrainConfig& config, const TrainLayout& layout, bool overheads);

/// Makes a job's operations, as its framework and GPU would run them.
class OpMaker {
public:
  /// All must outlive it, and `gpu` the script too.
  OpMaker(Script& script, const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu,
          bool overheads);

  [[nodiscard]] const TrainConfig& config() const { return config_; }
  [[nodiscard]] const TrainLayout& layout() const { return layout_; }
  [[nodiscard]] const GpuSpec& gpu() const { return gpu_; }
  [[nodiscard]] bool overheads() const { return overheads_; }
  [[nodiscard]] Script& script() const { return script_; }

  /// A maker whose kernels are all put down to `account`.
  [[nodiscard]] OpMaker charging(Account account) const {
    OpMaker other = *this;
    other.account_ = account;
    return other;
  }

  [[nodiscard]] Op gemm(gpu::Gemm gemm) const { return repeated_gemm(gemm, 1); }
  /// A product for each of `gemm.batch` experts, as `experts.gemm` runs them.
  [[nodiscard]] Op expert_gemms(gpu::Gemm gemm) const;
  /// `op` with the launches that it takes when it does something for each of a rank's experts.
  [[nodiscard]] Op for_experts(Op op, std::int64_t experts) const;
  /// A kernel of attention, of whatever kind.
  [[nodiscard]] Op attention(gpu::Kernel attention) const;
  /// A kernel that reads and writes `bytes`, as counted, before the framework's excess.
  [[nodiscard]] Op pointwise(double bytes) const;
  /// The cast of a 16-bit tensor to the GEMMs' precision, in each layout that they need.
  [[nodiscard]] Op cast(double elements) const;
  [[nodiscard]] Op collective(Slot slot, collective::CollectiveOp op, double bytes, Account account) const;

private:
  [[nodiscard]] Op kernel(gpu::Kernel kernel, Account account, double time_scale, int repeats = 1) const;
  [[nodiscard]] Op repeated_gemm(gpu::Gemm gemm, int repeats) const;

  Script& script_;
  const TrainConfig& config_;
  const TrainLayout& layout_;
  const GpuSpec& gpu_;
  bool overheads_;
  double straggling_;
  std::optional<Account> account_;
};

} // namespace rackcast::workload
