#pragma once

#include "models/workload/graph/host_work.h"
#include "models/workload/job/job_spec.h"

namespace rackcast::workload {

enum class CopyWays { to_gpu, to_host, both };
constexpr auto names_of(CopyWays /*tag*/) {
  return std::array{"to_gpu", "to_host", "both"};
}

/// Copies between GPUs and their hosts, all at once.
struct CopySpec final : JobSpec {
  Bytes size;
  CopyWays direction = CopyWays::to_gpu;
  CopyMemory memory = CopyMemory::pinned;
  int gpus = 1;

  [[nodiscard]] JobKind kind() const override;
  void declare(Keys& keys, const Catalog& catalog) override;
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

} // namespace rackcast::workload
