#pragma once

#include "models/catalog/catalog.h"
#include "models/collective/peer_all_reduce.h"
#include "models/collective/plan.h"
#include "models/collective/settings.h"
#include "models/topology/topology.h"
#include "sim/warnings.h"

namespace rackcast::collective {

struct NcclState;
class Planner;

/// Plans one group's calls as they come. The plans share their paths.
class Communicator {
public:
  explicit Communicator(std::shared_ptr<Planner> planner) : planner_(std::move(planner)) {}

  /// Throws BadSetting as Nccl::plan() does.
  CollectivePlan plan(const CollectiveCall& call);

private:
  std::shared_ptr<Planner> planner_;
};

/// NCCL, and the expert dispatchers beside it, as one job has them on one cluster.
class Nccl {
public:
  /// Throws BadSetting, with a key of the settings, for one that cannot apply. `topology` must outlive it and
  /// its plans.
  Nccl(const Topology& topology, const Catalog& catalog, const NcclSettings& settings, bool overheads);

  /// The plan for each call, on the communicator of `ranks`. `id` tells communicators apart for route
  /// hashing. An algorithm that the settings force applies to the calls that have it; if these GPUs cannot
  /// run it, this throws BadSetting as the constructor does. So it does for ranks in several pools.
  [[nodiscard]] std::vector<CollectivePlan> plan(std::span<const GpuId> ranks, std::uint64_t id,
                                                 std::span<const CollectiveCall> calls,
                                                 Purpose purpose = Purpose::other) const;
  /// For calls that are not known beforehand. It must not outlive this. `own` takes the all-reduces that it
  /// can, unless the settings choose an algorithm or a protocol.
  [[nodiscard]] Communicator communicator(std::span<const GpuId> ranks, std::uint64_t id,
                                          std::optional<PeerAllReduce> own,
                                          Purpose purpose = Purpose::other) const;
  [[nodiscard]] bool on_packets() const;
  /// For a connection of the job's own across the fabric.
  [[nodiscard]] int traffic_class(Purpose purpose) const;

  /// Warns of each setting that has changed none of the plans so far.
  void warn_of_idle_settings(Warnings& warnings) const;
  /// The part of that about traffic classes, for a job that makes no call.
  void warn_of_idle_classes(Warnings& warnings) const;

private:
  std::shared_ptr<NcclState> state_;
};

} // namespace rackcast::collective
