#pragma once

#include "models/workload/job/job_spec.h"
#include "models/workload/synthetic/flow_triggers.h"

namespace rackcast::workload {

enum class MatrixTimeUnit { ps, ns, us, ms };
constexpr auto names_of(MatrixTimeUnit /*tag*/) {
  return std::array{"ps", "ns", "us", "ms"};
}

/// Transfers between named GPUs.
struct FlowsSpec final : JobSpec {
  struct Flow {
    GpuId from = 0;
    GpuId to = 0;
    Bytes size;
    Time start;
    int traffic_class = 0;
    int queue_pairs = 1;
    std::string name;
    FlowOrder order;
    /// The position in `source` of the item that it comes from.
    std::size_t item = 0;
    /// Whether it is from a file whose nodes all have a NIC, and the user has not said how those lie.
    bool meant_for_fabric = false;
  };

  /// The keys of one item: a flow, or a file of flows with what they have in common.
  struct Item {
    Flow flow;
    Node after;
    Node file;
    std::optional<MatrixTimeUnit> time_unit;
    std::optional<int> stride;
  };

  std::vector<Flow> flows;
  /// Of what its files say to no effect.
  std::vector<std::string> warnings;
  /// What declare() binds the keys to.
  Item example;

  [[nodiscard]] JobKind kind() const override;
  /// Declares the keys of one item.
  void declare(Keys& keys, const Catalog& catalog) override;
  void read(const Catalog& catalog, const JobFiles& files) override;
  void check() const override;
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

} // namespace rackcast::workload
