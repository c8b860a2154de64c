#pragma once

#include "models/gpu/sharing/share_layout.h"
#include "models/scenario/job_entry.h"
#include "models/scenario/run/paced_network.h"

namespace rackcast::scenario {

/// A job with a `gpu_share`, and the world as it sees it: its GPUs are its shares.
class Tenant {
public:
  /// `entry`, `whole` and `view` outlive it. `view` is null unless the share is a VM without NVLink.
  Tenant(const JobEntry& entry, const GpuSpec& gpu, gpu::GpuShare share, const workload::World& whole,
         PcieView* view);
  Tenant(const Tenant&) = delete;
  Tenant& operator=(const Tenant&) = delete;

  [[nodiscard]] const gpu::GpuShare& share() const { return share_; }
  /// The share as a GPU of its own.
  [[nodiscard]] const GpuSpec& spec() const { return spec_; }
  /// The begin and end of each of its pauses, in order.
  [[nodiscard]] const std::vector<std::pair<Time, Time>>& pauses() const { return pauses_; }
  [[nodiscard]] workload::World& world() { return world_; }

  /// Once every job is placed: `device` is one of those who hold `partition`, which `gpu` runs unless the
  /// share needs no arbiter.
  void settle(GpuId device, const gpu::ShareLayout& layout, const gpu::ShareLayout::Partition& partition,
              gpu::SharedGpu* gpu);
  /// After the last settle(). With a view, `jobs_beside_view` stands for the jobs on each node.
  void open(std::span<const int> jobs_beside_view);
  /// After the job's own report.
  void report(const Record& record, Time end) const;

private:
  struct Holding {
    GpuId gpu;
    int mig_start;
    int neighbours;
    gpu::SharedGpu* arbiter;
    int seat;
  };

  [[nodiscard]] bool communicates() const;
  [[nodiscard]] double frame_buffer_bytes() const;
  void pace_transfers();
  void enter_viewed_traffic() const;
  void schedule_pauses();
  void on_pause(std::int64_t paused);

  const JobEntry* entry_;
  const workload::World* whole_;
  PcieView* view_;
  /// The job's traffic, if it has a view, by that view's links.
  network::TrafficLedger viewed_traffic_;
  gpu::GpuShare share_;
  GpuSpec spec_;
  gpu::Devices devices_;
  /// Only a vGPU that may be held up has these.
  std::unique_ptr<PacedNetwork> network_;
  std::unique_ptr<collective::CollectiveRunner> collectives_;
  workload::World world_;
  std::vector<Holding> holdings_;
  std::vector<std::pair<Time, Time>> pauses_;
};

} // namespace rackcast::scenario
