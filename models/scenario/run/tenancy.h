#pragma once

#include "models/scenario/gpu_offers.h"
#include "models/scenario/run/tenant.h"

#include <deque>
#include <map>

namespace rackcast::scenario {

/// Gives each job its GPUs, or its shares of them, and the World in which it sees just those.
class Tenancy {
public:
  /// `world` outlives it.
  explicit Tenancy(workload::World& world)
      : world_(world), gpu_count_(world.topology.gpu_count()), offers_(world.topology, world.seed) {}

  /// Places the next job, and returns the physical GPUs that it uses. `taken` marks those that earlier jobs
  /// occupy, in whole or in part.
  std::vector<GpuId> place(const JobEntry& entry, workload::Job& job, const std::vector<bool>& taken) {
    return entry.gpu_share ? place_shares(entry, job, taken) : place_whole(entry, job, taken);
  }
  /// After the last job is placed, and before any is prepared.
  void open();
  /// Prepares the job at this position in `jobs`, in its own World.
  void prepare(std::size_t index, const JobEntry& entry, workload::Job& job);
  /// Null for a job that has no `gpu_share`.
  [[nodiscard]] const Tenant* tenant(std::size_t job) const { return tenants_[job].get(); }

private:
  struct Divided {
    gpu::ShareLayout layout;
    /// By ticket: whose it is, and that tenant's number for the device.
    std::map<int, std::pair<Tenant*, GpuId>> holders;
  };

  std::vector<GpuId> place_whole(const JobEntry& entry, workload::Job& job, const std::vector<bool>& taken);
  std::vector<GpuId> place_shares(const JobEntry& entry, workload::Job& job, const std::vector<bool>& taken);
  /// As if no job had been placed.
  workload::GpuOffer offer_all(const JobEntry& entry);
  /// With the GPUs of the job's second pool, unless its placement offers some of those.
  workload::GpuOffer offer_whole(const JobEntry& entry, const std::vector<bool>& taken);
  /// Warns of a job that was left to span pools, though one would hold it.
  void warn_of_straddling(const JobEntry& entry, workload::GpuOffer& offered,
                          std::span<const GpuId> chosen) const;
  /// Fails unless the job can have GPUs of only one.
  const topology::NumberedPool& pool_of_shares(const JobEntry& entry, workload::Job& job);
  [[nodiscard]] const gpu::ShareLayout& layout_of(GpuId gpu) const;
  [[nodiscard]] std::optional<std::string> refusal(GpuId gpu, const gpu::GpuShare& share,
                                                   const std::vector<bool>& taken,
                                                   gpu::ShareLayout::Threads threads) const;
  PcieView* view_for(const gpu::GpuShare& share);
  /// The devices that the job could have: up to `each` on every GPU with room, or on those that it names.
  workload::GpuOffer offer_shares(const JobEntry& entry, const gpu::GpuShare& share,
                                  const std::vector<bool>& taken, int each);
  /// A job whose GPUs cannot reach far is first offered one MIG instance, or the vGPUs of one node.
  [[nodiscard]] std::vector<GpuId> choose(const JobEntry& entry, workload::Job& job, Tenant& tenant,
                                          workload::GpuOffer& offered) const;

  workload::World& world_;
  int gpu_count_;
  GpuOffers offers_;
  /// By pool, each made for the first job that has a share there.
  std::map<int, gpu::ShareLayout> vacant_;
  std::map<GpuId, Divided> divided_;
  std::optional<PcieView> view_;
  /// By node: as in the World, with one more for the faults of the real links, which the view does not show.
  std::vector<int> jobs_beside_view_;
  std::deque<gpu::SharedGpu> arbiters_;
  /// By job; null for one without a share.
  std::vector<std::unique_ptr<Tenant>> tenants_;
};

} // namespace rackcast::scenario
