#pragma once

#include "models/catalog/software/dispatcher_spec.h"

namespace rackcast::workload {

/// A GEMM for each expert, a library's call that launches them all, or one kernel for all of a rank's
/// experts.
enum class ExpertGemm { separate, grouped, fused };
constexpr auto names_of(ExpertGemm /*tag*/) {
  return std::array{"separate", "grouped", "fused"};
}

/// A job's `experts` key.
struct ExpertOptions {
  catalog::DispatcherSpec dispatcher;
  std::optional<int> sms;
  bool overlap = false;
  bool shared_overlap = false;
  std::optional<bool> fp8_dispatch;
  double capacity_factor = 0;
  ExpertGemm gemm = ExpertGemm::grouped;

  /// Whether the host must learn each expert's count of tokens before it can go on.
  [[nodiscard]] bool host_reads_counts() const {
    const bool sized_in_advance =
        capacity_factor > 0 ||
        (gemm == ExpertGemm::fused && (dispatcher.fixed_buffers || !dispatcher.host_waits));
    return !sized_in_advance || (!dispatcher.is_nccl() && dispatcher.host_waits && !dispatcher.fixed_buffers);
  }
  void declare(Keys& keys, const Catalog& catalog);
};

} // namespace rackcast::workload
