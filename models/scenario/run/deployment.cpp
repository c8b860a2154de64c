#include "models/scenario/run/deployment.h"

#include "models/scenario/run/run.h"

#include <algorithm>

namespace rackcast::scenario {

Deployment::Deployment(const ScenarioSpec& spec, Engine& engine, bool exact, RunWatcher* watcher,
                       std::optional<FaultTimeline> faults)
    : spec_(spec), platform_(spec, engine, warnings_, exact, power_limited_cluster(), std::move(faults)),
      collectives_(engine, platform_.network()),
      world_{{spec.catalog, engine, warnings_, static_cast<std::uint64_t>(spec.seed), spec.overheads, exact},
             platform_.topology(),
             platform_.network(),
             platform_.devices(),
             collectives_,
             ledger_},
      jobs_on_node_(world_.topology.node_count()), hosts_(engine, jobs_on_node_), tenancy_(world_) {
  ledger_.link_bytes.resize(world_.topology.link_count());
  ledger_.kernels = spec.operations ? &kernels_ : nullptr;
  if (spec.operations && spec.jobs.size() > 1) {
    ledger_.bytes_by_user.emplace();
  }
  std::vector<Time> fault_times(platform_.faults().size());
  std::ranges::transform(platform_.faults(), fault_times.begin(), &FaultChange::at);
  world_.jobs_on_node = jobs_on_node_;
  world_.watcher = watcher;
  world_.users = &users_.emplace(world_.topology, std::move(fault_times));
  world_.hosts = &hosts_;

  place_jobs(watcher);
  tenancy_.open();
  for (int job = 0; job < std::ssize(spec.jobs); ++job) {
    if (watcher != nullptr) {
      watcher->on_prepare(job);
    }
    ledger_.job = job;
    tenancy_.prepare(job, spec.jobs[job], *jobs_[job]);
  }

  const auto slows_gpu = [](const FaultChange& change) { return change.part.kind == FaultyPart::Kind::gpu; };
  if (std::ranges::any_of(platform_.faults(), slows_gpu) &&
      std::ranges::none_of(spec.jobs,
                           [](const JobEntry& entry) { return entry.spec->kind().runs_kernels; })) {
    warnings_.add("a GPU's slowdown has no effect: it slows kernels, and these jobs only move bytes");
  }
  for (const MemoryFit::Of kind : {MemoryFit::Of::gpus, MemoryFit::Of::hosts}) {
    memories_.emplace_back(kind, spec.jobs, jobs_, world_.topology, warnings_);
  }
}

catalog::ClusterSpec Deployment::power_limited_cluster() {
  static const operations::OperationsSettings none;
  const operations::OperationsSettings& operations = spec_.operations ? *spec_.operations : none;
  catalog::ClusterSpec cluster = spec_.built_cluster();
  for (catalog::NodePool& pool : cluster.pools) {
    gpu_power_.push_back(located(operations.written.nearest("power"), [&] {
      return limit_gpu_power(operations.power.gpu, pool.node.gpu, warnings_);
    }));
  }
  return cluster;
}

void Deployment::admit_starting_jobs() {
  for (MemoryFit& memory : memories_) {
    memory.admit(world_.engine.now());
  }
}

void Deployment::release(std::size_t job) {
  for (MemoryFit& memory : memories_) {
    memory.release(job);
  }
  users_->end_job(job);
}

void Deployment::place_jobs(RunWatcher* watcher) {
  const Topology& topology = world_.topology;
  std::vector<bool> taken(topology.gpu_count());
  std::vector<int> last_job(topology.node_count(), -1);
  for (const JobEntry& entry : spec_.jobs) {
    const int job = world_.job_count++;
    located(entry.spec->source, [&entry] { entry.spec->check(); });
    const bool occupies = entry.holds_gpus();
    const std::vector<GpuId>& chosen =
        gpus_.emplace_back(tenancy_.place(entry, *jobs_.emplace_back(entry.spec->make_job()), taken));
    if (watcher != nullptr) {
      watcher->on_placed(entry, chosen);
    }

    users_->add_job(entry.name, entry.start, chosen);
    for (const GpuId gpu : chosen) {
      taken[gpu] = taken[gpu] || occupies;
      const int node = topology.node_of(gpu);
      jobs_on_node_[node] += std::exchange(last_job[node], job) == job ? 0 : 1;
    }
  }
}

} // namespace rackcast::scenario
