#include "models/workload/training/train_job.h"

#include "models/workload/job/footprint.h"
#include "models/workload/shortcuts/workload.h"
#include "models/workload/training/advice/advice.h"
#include "models/workload/training/advice/pool_advice.h"
#include "models/workload/training/generator.h"
#include "models/workload/training/gpu_choice.h"
#include "models/workload/training/host/host_path.h"
#include "models/workload/training/model_units.h"
#include "models/workload/training/process_groups.h"
#include "models/workload/training/stage_balance.h"
#include "models/workload/training/train_report.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>

namespace rackcast::workload {
namespace {

class TrainJob final : public Job {
public:
  explicit TrainJob(const TrainSpec& spec) : spec_(spec) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& world) override {
    choice_ = choose_training_gpus(spec_.config, offered, world.topology, world.warnings);
    return choice_.gpus;
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    const auto spec_of = [&world](GpuId gpu) -> const GpuSpec& { return world.devices.spec_of(gpu); };
    config_ = spec_.config_for(spec_of(choice_.gpus.front()), world.catalog);
    layout_ = resolve_layout(config_, static_cast<int>(choice_.gpus.size()), world.warnings);
    stages_ = spec_.stages_on(layout_, choice_.gpus, spec_of, world.catalog);
    for (const GpuKind& kind : stages_.kinds) {
      totals_ = model_totals(kind.config, layout_.seq_len, *kind.gpu);
      check_recipe(kind.config, layout_, *kind.gpu, totals_.modules, world.warnings);
    }
    if (config_.parallel.balanced_stages) {
      layout_.chunk_bounds = balance_layers(layout_, stages_, world.overheads);
    }
    warn_of_model();
    warn_of_pipeline();
    const GpuSpec& gpu = smallest_gpu();
    warn_of_idle_framework_keys(config_, layout_, gpu, world.overheads, world.warnings);
    check_memory(name);
    const std::uint64_t seed = hash_of(world.seed, name);
    TrainingStep step = generate_training_step(layout_, choice_.gpus, stages_, world.overheads, seed);
    under_key("nccl", [&] {
      step.rank_map.plan_groups(step.script, library_.emplace(world.nccl(spec_.nccl, gpu)), seed,
                                world.engine, purpose_of_training_slot);
    });
    library_->warn_of_idle_settings(world.warnings);
    plan_hosts(name, step);
    for (std::size_t rank = 0; const int part : stages_.part_of_rank) {
      const MemoryUse& use = part_memory_[part];
      held_.emplace_back(choice_.gpus[rank++], use.total() - paged_bytes(config_, use, gpu_of(part)) +
                                                   gpu_of(part).memory_reserve.real());
    }
    workload_.emplace(std::move(step.script), std::move(step.rank_map), world.environment(world.watcher),
                      world.exact);
  }

  [[nodiscard]] JobMemory memory() const override {
    return {.bytes = held_,
            .checked = spec_.check_memory,
            .remedy = "lower micro_batch, recompute, or shard it further"};
  }
  [[nodiscard]] JobMemory host_memory() const override {
    return {.bytes = hosts_->memory_by_node(), .checked = spec_.check_memory, .remedy = "offload less"};
  }
  void start(Callback done) override { workload_->start(done, config_.steps); }
  [[nodiscard]] double progress() const override { return workload_->progress(); }
  [[nodiscard]] std::string waiting_for() const override { return workload_->waiting_for(); }

  void report(JobOutcome& outcome, const Record& record) override {
    const TrainOutcome& step =
        outcome.figures.emplace<TrainOutcome>(measure(outcome.seconds() / config_.steps));
    outcome.work = {.tokens = step.tokens_per_s * outcome.seconds(),
                    .step_s = step.step_s,
                    .parameters = std::round(step.parameters),
                    .errors = step.errors};
    report_step(record, step);
    if (config_.steps > 1) {
      const Record steps = record.list("each_step");
      for (const Time time : workload_->run_times()) {
        steps.append().set("step_time_s", time.seconds());
      }
    }
    hosts_->report(record);
    report_setup(record, config_, step);
    warn_of_unlike_pools(step, stages_, world_->warnings);
    record.set("stranded_gpus", choice_.stranded);
    workload_->enter_traffic(world_->ledger);
  }

private:
  [[nodiscard]] const GpuSpec& gpu_of(std::size_t part) const {
    return *stages_.kind_of(stages_.parts[part]).gpu;
  }

  [[nodiscard]] const GpuSpec& smallest_gpu() const {
    return *std::ranges::min_element(stages_.kinds, {}, [](const GpuKind& kind) {
              return kind.gpu->sms;
            })->gpu;
  }

  /// The part whose `bytes` take the largest share of a GPU.
  template <class BytesOf>
  [[nodiscard]] std::size_t fullest_part(const BytesOf& bytes) const {
    std::vector<double> shares;
    shares.reserve(part_memory_.size());
    for (const MemoryUse& use : part_memory_) {
      shares.push_back(std::invoke(bytes, use) / usable_memory(gpu_of(shares.size())));
    }
    return std::ranges::max_element(shares) - shares.begin();
  }

  [[nodiscard]] std::vector<TrainOutcome::Pool> measure_pools() const {
    std::vector<TrainOutcome::Pool> pools;
    if (stages_.kinds.size() == 1) {
      return pools;
    }
    const Topology& topology = world_->topology;
    for (const GpuKind& kind : stages_.kinds) {
      pools.push_back({.name = topology.cluster().pools[topology.pool_of(kind.first).index].name,
                       .gpu = kind.gpu->name,
                       .capacity_bytes = usable_memory(*kind.gpu)});
    }
    for (std::size_t index = 0; const StagePart& part : stages_.parts) {
      TrainOutcome::Pool& pool = pools[part.kind];
      pool.gpus += part.ranks;
      ++pool.stages;
      pool.layers += layout_.layers_on(part.stage);
      pool.peak_bytes = std::max(pool.peak_bytes, part_memory_[index++].total());
    }
    for (RankId rank = 0; const int part : stages_.part_of_rank) {
      TrainOutcome::Pool& pool = pools[stages_.parts[part].kind];
      pool.compute_s +=
          workload_->accounts(rank++).total_of(Account::compute).seconds() / config_.steps / pool.gpus;
    }
    return pools;
  }

  [[nodiscard]] TrainOutcome measure(double seconds) const {
    const ByAccount<double> accounts = workload_->mean_seconds();
    const auto batch = static_cast<double>(layout_.global_batch());
    std::vector<const GpuSpec*> gpus(stages_.kinds.size());
    std::ranges::transform(stages_.kinds, gpus.begin(), &GpuKind::gpu);
    const StepRange range = step_range(config_, layout_, gpus, accounts, world_->warnings);
    const double flops_each = batch * totals_.flops / seconds / layout_.gpus();
    double mean_peak = 0;
    for (const StagePart& part : stages_.parts) {
      mean_peak += stages_.kind_of(part).gpu->peak_flops(config_.precision) * part.ranks / layout_.gpus();
    }
    const double mfu = flops_each / mean_peak;
    const std::size_t fullest = fullest_part(&MemoryUse::total);
    return {.step_s = seconds,
            .step_low_s = seconds * range.low,
            .step_high_s = seconds * range.high,
            .tokens_per_s = batch * layout_.seq_len / seconds,
            .flops_per_gpu_per_s = flops_each,
            .mfu = mfu,
            .causal_mfu = mfu * (1 - totals_.masked_flops / totals_.flops),
            .seconds = accounts,
            .straggling = straggling(config_, layout_, world_->overheads),
            .memory = part_memory_[fullest],
            .capacity_bytes = usable_memory(gpu_of(fullest)),
            .parameters = totals_.parameters,
            .layout = layout_,
            .errors = range.errors,
            .pools = measure_pools()};
  }

  void warn_of_model() const {
    for (const std::string& caveat : model_caveats(config_.model)) {
      world_->warnings.add(caveat + "; see docs/models.md");
    }
  }

  void warn_of_pipeline() const {
    if (layout_.micro_batches < layout_.pp) {
      world_->warnings.add(
          fmt::format("{} cannot fill {} pipeline stages; raise global_batch, or lower micro_batch or pp",
                      counted(layout_.micro_batches, "micro-batch"), layout_.pp));
    } else if (const int round = layout_.passes_of(0).round; round > layout_.pp) {
      world_->warnings.add(
          fmt::format("{} micro-batches are not a multiple of pp {}, so they interleave {} at a time, "
                      "which holds more activations",
                      layout_.micro_batches, layout_.pp, round));
    }
  }

  void check_memory(const std::string& name) {
    part_memory_ = memory_by_part(layout_, stages_);
    // Unified memory can page all but what the running layer needs.
    const auto resident = [this](const MemoryUse& use) {
      return config_.host.unified_memory ? use.temporary : use.total();
    };
    const std::size_t part = fullest_part(resident);
    const GpuSpec& gpu = gpu_of(part);
    if (resident(part_memory_[part]) <= usable_memory(gpu)) {
      return;
    }
    if (spec_.check_memory) {
      const int domain = world_->topology.node_spec_of(choice_.gpus.front()).domain_gpus();
      throw CannotFinish(fmt::format(
          "job '{}' {}", printable(name),
          stages_.kinds.size() == 1
              ? explain_misfit(config_, layout_, gpu, domain)
              : explain_pool_misfit(layout_, stages_, stages_.parts[part], part_memory_[part].total())));
    }
    world_->warnings.add(fmt::format("job '{}' needs {} on a GPU that has {}, and could not really run", name,
                                     format_bytes(part_memory_[part].total()),
                                     format_bytes(usable_memory(gpu))));
  }

  void plan_hosts(const std::string& name, TrainingStep& step) {
    hosts_.emplace(layout_, world_->topology, stages_, part_memory_, world_->warnings)
        .plan(step, *world_->hosts);
    if (config_.host.copies()) {
      world_->network.expect_host_traffic();
    }
    const double capacity = hosts_->fullest_host().memory.real();
    if (hosts_->memory_bytes() <= capacity) {
      return;
    }
    const std::string misfit =
        fmt::format("job '{}' needs {} of a host's memory, and cluster.node.host.memory is {}",
                    printable(name), format_bytes(hosts_->memory_bytes()), format_bytes(capacity));
    if (spec_.check_memory) {
      throw CannotFinish(misfit + "; offload less, or spread the job over more nodes");
    }
    world_->warnings.add(misfit + ", so it could not really run");
  }

  const TrainSpec& spec_;
  TrainConfig config_;
  World* world_ = nullptr;
  GpuChoice choice_;
  TrainLayout layout_;
  ModelTotals totals_;
  StageGpus stages_;
  std::vector<MemoryUse> part_memory_;
  std::vector<std::pair<GpuId, double>> held_;
  std::optional<TrainingHosts> hosts_;
  std::optional<collective::Nccl> library_;
  std::optional<Workload> workload_;
};

} // namespace

JobKind TrainSpec::kind() const {
  return {.name = "train", .help = "One steady step of training.", .order = 1, .exports = true};
}

void TrainSpec::declare(Keys& keys, const Catalog& catalog) {
  config.declare(keys, catalog);
  keys.add("check_memory", check_memory, "False runs a job that does not fit, with a warning.");
  using collective::Purpose;
  static constexpr std::array purposes{Purpose::tensor, Purpose::context,  Purpose::expert,
                                       Purpose::data,   Purpose::pipeline, Purpose::other};
  declare_nccl(keys, catalog, nccl, purposes);
}

TrainConfig TrainSpec::config_for(const GpuSpec& gpu, const Catalog& catalog) const {
  TrainConfig whole = config;
  if (whole.framework.name.empty()) {
    whole.framework = catalog.get<catalog::FrameworkSpec>("megatron-core");
  }
  if (whole.attention.name.empty() && whole.model.family != catalog::ModelFamily::resnet) {
    whole.attention = catalog.get<catalog::AttentionSpec>(gpu.generation.attention);
  }
  return whole;
}

StageGpus TrainSpec::stages_on(const TrainLayout& layout, std::span<const GpuId> gpus,
                               const std::function<const GpuSpec&(GpuId)>& spec_of,
                               const Catalog& catalog) const {
  std::vector<GpuKind> kinds;
  std::vector<int> kind_of_rank;
  kind_of_rank.reserve(gpus.size());
  for (const GpuId id : gpus) {
    const GpuSpec& gpu = spec_of(id);
    kind_of_rank.push_back(static_cast<int>(std::ranges::find(kinds, &gpu, &GpuKind::gpu) - kinds.begin()));
    if (kind_of_rank.back() == std::ssize(kinds)) {
      kinds.push_back({&gpu, config_for(gpu, catalog), id});
    }
  }
  return gpus_by_stage(layout, std::move(kinds), kind_of_rank);
}

JobFootprint TrainSpec::footprint(const RunScale& scale) const {
  // Measured: its programs and result, a rank's part of the groups, plans and paths, and those of a pair of
  // ranks in neighbouring stages. With `exact`, every rank also has its state in the executor.
  constexpr double for_job = 30e3;
  constexpr double for_pair = 600;
  const double for_rank = scale.exact ? 1200 : 500;
  const Parallelism& parallel = config.parallel;
  const std::int64_t replica =
      std::max<std::int64_t>(std::int64_t{parallel.tp} * parallel.pp * parallel.cp, 1);
  const std::int64_t gpus = replica * (parallel.dp ? *parallel.dp : scale.offered_gpus / replica);
  // Each domain sends to another.
  const std::int64_t connections = scale.domains_of(gpus) - 1;
  const double pairs_of_a_rank = 2 - 2.0 / std::max(parallel.pp, 1);
  return {gpus,
          {{for_job + (for_rank + pairs_of_a_rank * for_pair) * static_cast<double>(gpus),
            "the ranks that train", "train on fewer GPUs"}},
          {.connections = static_cast<double>(connections)}};
}

std::unique_ptr<Job> TrainSpec::make_job() const {
  return std::make_unique<TrainJob>(*this);
}

AnyJobSpec train_job_prototype() {
  return TrainSpec{};
}

} // namespace rackcast::workload
