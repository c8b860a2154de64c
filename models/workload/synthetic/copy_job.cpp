#include "models/workload/synthetic/copy_job.h"

#include "models/workload/graph/block_writer.h"
#include "models/workload/job/footprint.h"
#include "models/workload/shortcuts/workload.h"

namespace rackcast::workload {
namespace {

class CopyJob final : public Job {
public:
  explicit CopyJob(const CopySpec& spec) : spec_(spec) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& /*world*/) override {
    return gpus_ = take_gpus(offered, spec_.gpus, "gpus");
  }

  void prepare(const std::string& /*name*/, World& world) override {
    world_ = &world;
    Script script{.slot_names = {"to GPU", "to host"}, .stream_names = {"main", "to GPU", "to host"}};
    Block copies;
    Block waits;
    for (const Slot slot : {0, 1}) {
      if (spec_.direction == CopyWays::both || spec_.direction == static_cast<CopyWays>(slot)) {
        copies.push_back(on_stream(slot + 1, host_op(script, slot, spec_.size)));
        waits.push_back(wait_for(slot + 1, Account::other));
      }
    }
    copies.insert(copies.end(), waits.begin(), waits.end());
    script.programs.push_back(Program::of({script.add(std::move(copies))}));
    std::vector<Rank> ranks;
    ranks.reserve(gpus_.size());
    for (const GpuId gpu : gpus_) {
      ranks.push_back({gpu});
    }
    RankMap rank_map{std::move(ranks), script.slot_names.size()};
    // The host's memory has one bandwidth for reading and writing together.
    const int copies_each = spec_.direction == CopyWays::both ? 2 : 1;
    for (const Slot slot : {0, 1}) {
      const HostRoute route{slot == 0 ? CopyDirection::to_gpu : CopyDirection::to_host, spec_.memory};
      add_host_work(rank_map, script, slot, world.topology, [&](GpuId gpu, Bytes size, int sharers) {
        collective::CollectivePlan plan =
            plan_host_copy(world.topology, gpu, size, copies_each * sharers, route);
        world.hosts->charge_copy(plan, world.topology, gpu, route);
        return plan;
      });
    }
    world.network.expect_host_traffic();
    workload_.emplace(std::move(script), std::move(rank_map), world.environment(world.watcher), world.exact);
  }

  void start(Callback done) override { workload_->start(done); }
  [[nodiscard]] double progress() const override { return workload_->progress(); }
  [[nodiscard]] std::string waiting_for() const override { return workload_->waiting_for(); }

  void report(JobOutcome& outcome, const Record& record) override {
    record.set("gpus", spec_.gpus);
    record.set("bytes", spec_.size.count());
    record.set("direction", name_of(spec_.direction));
    record.set("memory", name_of(spec_.memory));
    record.set("bytes_per_s", spec_.size.real() / std::max(outcome.seconds(), 1e-12));
    workload_->enter_traffic(world_->ledger);
  }

private:
  const CopySpec& spec_;
  World* world_ = nullptr;
  std::vector<GpuId> gpus_;
  std::optional<Workload> workload_;
};

} // namespace

JobKind CopySpec::kind() const {
  return {.name = "copy", .help = "Copies between GPUs and their hosts.", .order = 8, .exports = true};
}

void CopySpec::declare(Keys& keys, const Catalog& /*catalog*/) {
  keys.add("size", size, "The bytes of each copy.").range(1, 1e15).required();
  keys.add("direction", direction, "From the host, to it, or both at once.");
  keys.add("memory", memory, "The kind of the host's memory; unified memory moves by page faults.");
  keys.add("gpus", gpus, "How many GPUs copy at once.").range(1);
}

JobFootprint CopySpec::footprint(const RunScale& /*scale*/) const {
  // Measured: a rank's state, with its group, plan and path.
  constexpr double for_rank = 600;
  return {gpus, {{for_rank * gpus, "the GPUs that copy", "lower gpus"}}};
}

std::unique_ptr<Job> CopySpec::make_job() const {
  return std::make_unique<CopyJob>(*this);
}

AnyJobSpec copy_job_prototype() {
  return CopySpec{};
}

} // namespace rackcast::workload
