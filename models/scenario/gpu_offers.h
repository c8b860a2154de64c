#pragma once

#include "models/scenario/job_entry.h"

#include <list>
#include <map>

namespace rackcast::scenario {

/// Offers each job in turn the GPUs of its placement. Jobs that are placed alike share the order of their
/// nodes, and do not look again at those that are full.
class GpuOffers {
public:
  /// Which GPUs a job can have.
  struct Room {
    std::function<bool(GpuId)> has = [](GpuId /*gpu*/) { return true; };
    /// Equal for jobs that need the same room. It is left out if a GPU that has none could come to have some.
    std::optional<std::string> kind;
  };

  /// `topology` outlives it.
  GpuOffers(const Topology& topology, std::uint64_t seed) : topology_(&topology), seed_(seed) {}

  /// GPUs that the placement names are offered even without room. The offer lasts until the next is made or
  /// a GPU is taken. Throws InputError.
  workload::GpuOffer to(const std::string& job, const Placement& placement, Room room);

private:
  /// Nodes in a placement's order.
  struct OpenNodes {
    std::vector<int> order;
    /// How many of those have been looked at, and which of them had room when they last were.
    std::size_t seen = 0;
    std::list<int> open;
  };

  std::shared_ptr<OpenNodes> nodes_for(const std::string& job, const Placement& placement, const Room& room);

  const Topology* topology_;
  std::uint64_t seed_;
  std::optional<topology::NodeGroups> groups_;
  /// By placement and kind of room.
  std::map<std::string, std::shared_ptr<OpenNodes>> shared_;
};

} // namespace rackcast::scenario
