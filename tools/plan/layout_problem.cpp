#include "tools/plan/layout_problem.h"

#include "models/scenario/gpu_offers.h"
#include "models/scenario/run/run_memory.h"
#include "sim/memory_budget.h"
#include <algorithm>

namespace rackcast::plan {

LayoutProblem::LayoutProblem(OpenJob job, std::string pool) : job_(std::move(job)), pool_(std::move(pool)) {
  const scenario::ScenarioSpec& spec = job_.spec;
  for (const scenario::JobEntry& other : spec.jobs) {
    if (other.gpu_share) {
      other.source.nearest("gpu_share").fail("a plan for training uses whole GPUs; remove 'gpu_share'");
    }
    if (&other != &spec.jobs[job_.index] && other.holds_gpus()) {
      other.source.fail("a plan gives the whole cluster to its 'train' job; remove this job, or write its "
                        "traffic as 'flows'");
    }
  }
  MemoryBudget::of_process().check(estimate_memory(spec, false));
  platform_.emplace(spec, engine_, warnings_);

  const workload::TrainSpec& train = job_.train();
  if (!train.config.global_batch) {
    train.source.fail("layouts can only be compared on the same batch; add 'global_batch', in sequences");
  }
  located(train.source.nearest("nccl"),
          [&] { nccl_.emplace(topology(), spec.catalog, train.nccl, spec.overheads); });
  const scenario::JobEntry& entry = spec.jobs[job_.index];
  scenario::Placement placement = entry.placement;
  if (!pool_.empty()) {
    placement.pool = pool_;
  }
  workload::GpuOffer offer =
      scenario::GpuOffers{topology(), static_cast<std::uint64_t>(spec.seed)}.to(entry.name, placement, {});
  std::ranges::copy(offer.all(), std::back_inserter(offered_));
  for (const GpuId id : offered_) {
    const int kind = kind_of(id);
    if (kind == std::ssize(kinds_)) {
      const GpuSpec& gpu = topology().node_spec_of(id).gpu;
      kinds_.push_back({&gpu, train.config_for(gpu, spec.catalog), id});
      offered_by_kind_.emplace_back();
    }
    offered_by_kind_[kind].push_back(id);
  }
  if (offered_.empty()) {
    entry.source.nearest("placement").fail("this leaves the job no GPU; widen it");
  }
}

workload::TrainConfig LayoutProblem::config_with(const LayoutChoice& choice, std::size_t kind) const {
  workload::TrainConfig config = kinds_[kind].config;
  job_.apply(choice, config);
  return config;
}

int LayoutProblem::kind_of(GpuId gpu) const {
  const GpuSpec* spec = &topology().node_spec_of(gpu).gpu;
  return static_cast<int>(std::ranges::find(kinds_, spec, &workload::GpuKind::gpu) - kinds_.begin());
}

} // namespace rackcast::plan
