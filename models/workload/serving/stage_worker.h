#pragma once

#include "models/workload/graph/executor.h"
#include "models/workload/serving/pass_script.h"
#include "models/workload/serving/planned_group.h"
#include "models/workload/serving/resource_users.h"

#include <deque>

namespace rackcast::workload {

/// What all the replicas of a job share.
struct ServingSetup {
  const ServeConfig& config;
  Environment environment;
  const collective::Nccl& nccl;
  network::TrafficLedger& ledger;
  ResourceUsers& users;
  /// Its number among those users.
  int job = 0;
  std::uint64_t salt = 0;
  bool overheads = true;
  bool exact = false;
  /// One of each for each pipeline stage.
  std::vector<PassCosts> costs;
  std::vector<PassScripts> scripts;
};

struct Batch {
  BatchShape shape;
  /// The host cannot prepare the batch before this, when its first request arrived.
  Time waiting_since;
  /// For how long, so far, the job's own KV caches have taken links that the replica's calls use.
  double transfer_seconds = 0;
};

/// A place that batches pass through one at a time, in order: a pipeline stage's GPUs, or the links from them
/// to the next stage's.
///
/// A pass that no fault or other work can reach is a sum of known times. Any other runs on the executor.
class StageWorker {
public:
  /// `gpus` has a stage's ranks, followed for links by those of the next. `setup` must outlive it.
  StageWorker(ServingSetup& setup, int stage, std::span<const GpuId> gpus);
  StageWorker(const StageWorker&) = delete;
  StageWorker& operator=(const StageWorker&) = delete;

  /// `batch` lasts until `done` is called, from a later event.
  void run(const Batch& batch, Callback done);

  /// Where the time of the passes so far has gone. Kernels that wait for a shared GPU count as running, and
  /// copies as the host's.
  struct Usage {
    double kernel_seconds = 0;
    double communication_seconds = 0;
    double host_seconds = 0;
    double joules = 0;
  };
  [[nodiscard]] const Usage& usage() const { return usage_; }
  [[nodiscard]] bool is_stage() const { return std::ssize(gpus_) == setup_.config.gpus_per_stage(); }

private:
  struct Pass {
    const Batch* batch;
    Callback done;
  };
  /// A pass on the executor.
  struct Execution {
    std::shared_ptr<const PassScript> pass;
    RankMap rank_map;
    std::optional<Executor> executor;
  };
  /// What a stage must have to itself, and the jobs that may take it.
  struct Need {
    std::vector<ResourceUsers::Resource> resources;
    ResourceUsers::Rivals rivals;
  };

  [[nodiscard]] bool on_real_links() const {
    return &setup_.environment.topology == &setup_.users.topology();
  }
  void use(ResourceUsers::Resource resource) const { setup_.users.add(resource, {setup_.job, this}); }
  void use_link(LinkId link, Need& need) const;
  void list_stage_uses();
  void list_send_uses();
  void find_rivals();

  [[nodiscard]] double slowdown() const;
  [[nodiscard]] collective::CollectiveCall send_of(std::int64_t tokens) const;

  void begin();
  void begin_stage(const Batch& batch);
  /// Has the engine's scheduler prepare the batch, and hand it to the host thread.
  void prepare(const Batch& batch);
  [[nodiscard]] int launch_count(const BatchShape& shape, const PassCost& cost) const;
  /// The groups that make a call, all at once.
  std::span<PlannedGroup> groups_of(bool whole_stage);
  double idle_seconds(const StageCall& made);
  /// The launches and times of a pass that nothing disturbs. `copies` are its times for those in and out.
  [[nodiscard]] LaunchSequence launches_of(const PassForm& form, std::array<double, 2> copies);
  /// Returns false, having done nothing, if something might disturb the pass.
  bool add_up(const PassForm& form, const PassCost& cost);
  [[nodiscard]] collective::CollectivePlan plan_of(Slot slot, const collective::CollectiveCall& call,
                                                   std::size_t group);
  void add_groups(RankMap& rank_map, Slot slot, const PassScript& pass);
  void execute(std::shared_ptr<const PassScript> pass);
  void on_executed();
  void on_pass_end();

  ServingSetup& setup_;
  TrafficBook book_;
  int stage_;
  const GpuSpec& gpu_;
  /// The job's numbers for its devices, and the GPUs that those are on.
  std::vector<GpuId> gpus_;
  std::vector<GpuId> physical_;
  std::vector<const gpu::Device*> devices_;
  /// A stage's tensor-parallel groups, or a pair of GPUs for each of its ranks.
  std::vector<PlannedGroup> groups_;
  /// All of a stage's ranks, where they share experts among several such groups.
  std::optional<PlannedGroup> whole_stage_;
  StageCopies inputs_;
  StageCopies outputs_;

  Need for_kernels_;
  Need for_calls_;
  Need for_copies_;
  bool rivals_known_ = false;
  bool takes_turns_ = false;
  bool can_add_up_ = false;

  /// The stage's ranks keep in step, so one thread stands for all of theirs.
  HostThread host_;
  /// When the scheduler had prepared the latest pass, and when the GPUs were free for it.
  Time prepared_;
  Time began_;
  /// What launches_of() has found, by a hash of what decides it.
  std::unordered_map<std::uint64_t, LaunchSequence> launches_;

  /// The first is under way.
  std::deque<Pass> passes_;
  std::unique_ptr<Execution> execution_;
  Usage usage_;
};

} // namespace rackcast::workload
