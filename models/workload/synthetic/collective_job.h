#pragma once

#include "models/workload/job/job_spec.h"
#include "models/workload/synthetic/expert_call.h"

namespace rackcast::workload {

/// One collective at each size in turn, as nccl-tests runs them, or one exchange of tokens.
struct CollectiveSpec final : JobSpec {
  std::optional<collective::CollectiveOp> op;
  /// At least one, unless there are `experts`.
  std::vector<Bytes> sizes;
  std::optional<ExpertCall> experts;
  std::optional<int> ranks;
  /// A RankSplit's text. Empty for one group of all ranks.
  std::string split;
  /// For an uneven all-to-all, by rank. At most one is given.
  std::vector<double> receive_shares;
  std::vector<double> send_shares;
  /// The same as `nccl.algorithm`.
  std::shared_ptr<const collective::Algorithm> algorithm;
  collective::NcclSettings nccl;

  [[nodiscard]] JobKind kind() const override;
  void declare(Keys& keys, const Catalog& catalog) override;
  [[nodiscard]] collective::NcclSettings* nccl_settings() override { return &nccl; }
  void check() const override;
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

struct CollectiveOutcome {
  struct Call {
    Bytes size;
    /// With several groups, the mean over all ranks.
    Time time;
    /// In bytes a second, as nccl-tests counts them.
    double algorithm_bandwidth = 0;
    double bus_bandwidth = 0;
  };

  collective::CollectiveOp op = collective::CollectiveOp::all_reduce;
  /// One for each size.
  std::vector<Call> calls;
  /// For an exchange of tokens, in bytes a second: see ExpertCall::bandwidth_of.
  double token_bandwidth = 0;
};

} // namespace rackcast::workload
