#include "models/scenario/run/run_memory.h"

#include "models/operations/scheduler/schedule.h"
#include "models/topology/footprint.h"
#include "models/workload/job/footprint.h"

#include <map>
#include <utility>

namespace rackcast::scenario {
namespace {

std::int64_t count_in_ranges(const std::vector<Placement::Range>& ranges, std::int64_t bound) {
  std::int64_t count = 0;
  for (const auto& [range, position] : ranges) {
    count += std::cmp_less(range.last, bound) ? static_cast<std::int64_t>(range.last - range.first + 1) : 0;
  }
  return count;
}

/// How many GPUs the placement offers at the least, after earlier jobs have `taken` some of the cluster's.
std::int64_t least_offer(const Placement& placement, const catalog::ClusterSpec& cluster,
                         std::int64_t taken) {
  std::int64_t all_gpus = 0;
  std::int64_t offered = 0;
  int narrowest = std::numeric_limits<int>::max();
  for (const catalog::NodePool& pool : cluster.pools) {
    const int each = std::min(pool.node.gpus, placement.gpus_per_node.value_or(pool.node.gpus));
    all_gpus += std::int64_t{pool.count} * pool.node.gpus;
    offered += placement.pool.value_or(pool.name) == pool.name ? std::int64_t{pool.count} * each : 0;
    narrowest = std::min(narrowest, each);
  }
  if (placement.gpus) {
    return std::min(count_in_ranges(*placement.gpus, all_gpus), all_gpus);
  }
  if (placement.nodes) {
    offered = std::min(offered, count_in_ranges(*placement.nodes, all_gpus) * narrowest);
  }
  return std::max<std::int64_t>(offered - taken, 0);
}

network::NetworkLoad add_jobs(const ScenarioSpec& spec, const catalog::ClusterSpec& cluster, bool exact,
                              MemoryEstimate& estimate) {
  // Measured: the document's values, the spec and the result of the smallest job.
  constexpr double for_job = 5000;
  estimate.add({for_job * static_cast<double>(spec.jobs.size()), "the list of jobs", "list fewer jobs"});
  const bool on_packets = spec.network == network::BackEnd::packet;
  const bool undisturbed = spec.jobs.size() == 1 && !on_packets && spec.faults.empty();
  const std::int64_t all_gpus = least_offer({}, cluster, 0);
  network::NetworkLoad load;
  std::map<Time, double> transfers_by_start;
  std::int64_t taken = 0;
  for (const JobEntry& entry : spec.jobs) {
    const workload::JobFootprint job = entry.spec->footprint(
        {cluster, least_offer(entry.placement, cluster, taken), on_packets, exact, undisturbed});
    if (job.gpus > all_gpus && !entry.gpu_share) {
      continue; // The run will say that the cluster is too small.
    }
    taken += job.gpus;
    for (const MemoryPart& part : job.parts) {
      estimate.add(part);
    }
    load.transfers = std::max(load.transfers, transfers_by_start[entry.start] += job.network.transfers);
    load.connections += job.network.connections;
  }
  return load;
}

MemoryPart memory_for_queue(const SchedulerSpec& scheduler) {
  // A job has an event at its arrival and at its end.
  constexpr double for_job =
      sizeof(operations::QueuedJob) + sizeof(operations::JobFate) + 2 * sizeof(operations::QueueTotals);
  constexpr int keys_in_list = 8;
  double jobs = 0;
  for (const ArrivalEntry& entry : scheduler.arrivals) {
    jobs += entry.stream.count;
  }
  return {jobs * (for_job + (scheduler.list_jobs ? keys_in_list * record_key_bytes : 0)),
          "the scheduler's jobs", "lower their count"};
}

} // namespace

MemoryEstimate estimate_memory(const ScenarioSpec& spec, bool exact) {
  const catalog::ClusterSpec cluster = spec.built_cluster();
  const std::int64_t links = spec.cluster_source.locating([&] { return topology::least_links(cluster); });
  MemoryEstimate estimate;
  estimate.add(topology::memory_for_links(links));
  network::estimate_memory(spec.network, links, add_jobs(spec, cluster, exact, estimate), estimate);
  if (spec.scheduler) {
    estimate.add(memory_for_queue(*spec.scheduler));
  }
  // A described job's step is timed on a cluster of its own.
  const auto described = [](const ArrivalEntry& entry) { return static_cast<bool>(entry.train); };
  if (spec.scheduler && std::ranges::any_of(spec.scheduler->arrivals, described)) {
    estimate.add(topology::memory_for_links(links));
    network::estimate_memory(spec.network, links, {}, estimate);
  }
  return estimate;
}

} // namespace rackcast::scenario
