#pragma once

#include "models/collective/communicator.h"
#include "models/network/traffic_ledger.h"
#include "models/workload/graph/environment.h"

namespace rackcast::workload {

class ResourceUsers;
class SharedHosts;

/// What the jobs of one run share, whatever hardware each of them sees.
struct RunContext {
  const Catalog& catalog;
  Engine& engine;
  Warnings& warnings;
  std::uint64_t seed = 1;
  bool overheads = true;
  bool exact = false;
  /// For each node, how many jobs have a GPU in it.
  std::span<const int> jobs_on_node;
  int job_count = 0;
  /// Null unless the run is being recorded.
  WorkloadWatcher* watcher = nullptr;
  /// Who uses each GPU and link, and when.
  ResourceUsers* users = nullptr;
  SharedHosts* hosts = nullptr;
};

/// A run with its hardware as one job sees it. For a job with a `gpu_share`, the devices are its shares.
struct World : RunContext {
  const Topology& topology;
  network::Network& network;
  gpu::Devices& devices;
  collective::CollectiveRunner& collectives;
  network::TrafficLedger& ledger;

  /// `observer` may be null.
  [[nodiscard]] Environment environment(WorkloadWatcher* observer) const {
    return {engine, topology, network, devices, collectives, jobs_on_node, job_count == 1, observer};
  }

  /// NCCL within the SMs of `gpu`, as the job sees it. Throws BadSetting, with a key of the settings.
  [[nodiscard]] collective::Nccl nccl(collective::NcclSettings settings, const GpuSpec& gpu) const {
    settings.most_sms = gpu.sms;
    settings.on_packets = !network.fluid();
    return {topology, catalog, settings, overheads};
  }
};

} // namespace rackcast::workload
