#pragma once

#include "models/catalog/catalog.h"
#include "models/collective/call.h"
#include "models/collective/plan.h"
#include "models/topology/topology.h"

namespace rackcast {

/// A job's `nccl` key: what users set through NCCL's environment variables.
struct NcclSettings {
  void declare(Keys& keys);
};

/// NCCL as one job has it on one cluster.
class Nccl {
public:
  /// Throws BadSetting, with a key of the settings, for one that cannot apply. `topology` must outlive it.
  Nccl(const Topology& topology, const Catalog& catalog, const NcclSettings& settings, bool overheads);

  /// The plan for each call, on the communicator of `ranks`. `id` tells communicators apart for route
  /// hashing. An algorithm that the settings force applies to the calls that have it.
  [[nodiscard]] std::vector<CollectivePlan> plan(std::span<const GpuId> ranks, std::uint64_t id,
                                                 std::span<const CollectiveCall> calls) const;
};

} // namespace rackcast
