#pragma once

#include "models/catalog/hardware/gpu_spec.h"
#include "models/collective/expert_exchange.h"
#include "models/topology/topology.h"
#include "sim/io/record.h"

namespace rackcast::workload {

/// The copies of a token that DeepEP's benchmarks count towards a bandwidth: one for each of its experts, for
/// each rank that has any of them, or for each such NVLink domain. The sender's own are included.
enum class CountedCopies { per_expert, nvlink, rdma };
constexpr auto names_of(CountedCopies /*tag*/) {
  return std::array{"per_expert", "nvlink", "rdma"};
}

/// A collective job's `experts` key.
struct ExpertCall {
  catalog::DispatcherSpec dispatcher;
  collective::ExpertExchange::Direction direction = collective::ExpertExchange::Direction::dispatch;
  int tokens = 0;
  int hidden = 0;
  int count = 0;
  int top_k = 0;
  int router_groups = 0;
  int router_group_top_k = 0;
  bool fp8 = false;
  std::optional<int> sms;
  std::vector<double> loads;
  bool kernel_only = false;
  std::optional<CountedCopies> bandwidth_of;

  void declare(Keys& keys, const Catalog& catalog);
  /// This and on() throw BadSetting.
  void check() const;
  [[nodiscard]] collective::ExpertExchange on(int ranks, const GpuSpec& gpu) const;
  /// Describes a call among `gpus` that took `time`, and returns its bandwidth in bytes a second.
  [[nodiscard]] double report(const Record& record, const Topology& topology, std::span<const GpuId> gpus,
                              Time time) const;
};

} // namespace rackcast::workload
