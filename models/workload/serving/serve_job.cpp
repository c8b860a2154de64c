#include "models/workload/serving/serve_job.h"

#include "models/workload/serving/service.h"
#include "models/workload/training/gpu_choice.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::workload {
namespace {

void report_history(const Record& list, const ServiceLog& log, std::int64_t kv_blocks) {
  const double period = log.period.seconds();
  ServiceCounts before;
  double time = log.start.seconds();
  for (const ServiceCounts& counts : log.history) {
    const Record point = list.append();
    point.set("time_s", time += period);
    point.set("running", counts.running);
    point.set("waiting", counts.waiting);
    point.set("requests_per_s", (counts.answered - before.answered) / period);
    if (kv_blocks > 0) {
      point.set("kv_cache_fraction", 1.0 * counts.kv_blocks / kv_blocks);
      point.set("output_tokens_per_s", (counts.output_tokens - before.output_tokens) / period);
    }
    before = counts;
  }
}

class ServeJob final : public Job {
public:
  explicit ServeJob(const ServeSpec& spec) : spec_(spec), config_(spec.config) {}

  std::vector<GpuId> choose_gpus(std::span<const GpuId> offered, World& world) override {
    gpus_ = take_gpus(offered, std::int64_t{config_.gpus_per_replica()} * config_.replicas,
                      config_.replicas > 1 ? "replicas" : "parallel");
    if (config_.tp > 1) {
      const TrainConfig alike{.parallel = {.tp = config_.tp, .pp = config_.pp, .dp = config_.replicas}};
      gpus_ = choose_training_gpus(alike, offered, world.topology, world.warnings).gpus;
    }
    return gpus_;
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    name_ = name;
    gpu_ = &world.common_gpu(gpus_, "a service");
    const GpuSpec& gpu = *gpu_;
    if (config_.engine.name.empty()) {
      config_.engine =
          world.catalog.get<catalog::EngineSpec>(config_.generates() ? "tensorrt-llm" : "tensorrt");
    }
    config_.choose_for(gpu, world.catalog);
    check_kernels(gpu);
    const std::uint64_t seed = hash_of(world.seed, name);
    const int fixed_input = config_.model.family == catalog::ModelFamily::resnet ? 1 : config_.model.seq_len;
    std::vector<ServedRequest> requests = config_.requests.draw(
        seed, config_.generates() ? std::nullopt : std::optional{fixed_input}, world.warnings);
    const ReplicaSizing sizing = size_replica(config_, gpu, requests, name, world.devices.fraction() == 1);
    under_key("nccl", [this] { check_collectives(); });
    warn_of_idle_keys();
    warn_of_unvalidated();
    const Environment environment = world.environment(nullptr);
    world.network.expect_host_traffic();
    service_.emplace(ServingSetup{config_, environment, *library_, world.ledger, *world.users,
                                  world.users->will_list_uses(name), seed, world.overheads, world.exact},
                     sizing, gpus_, std::move(requests));
  }

  [[nodiscard]] JobMemory memory() const override {
    const ReplicaSizing& sizing = service_->sizing();
    JobMemory memory{.can_yield = std::max(sizing.bytes() - least_sizing().bytes(), 0.0),
                     .least_duration = service_->log().requests.back().arrival,
                     .remedy = config_.generates()
                                   ? "use a narrower precision, a higher tp or a lower kv_tokens"
                                   : "lower max_batch or instances"};
    for (const GpuId gpu : gpus_) {
      memory.bytes.emplace_back(gpu, sizing.bytes() + gpu_->memory_reserve.real());
    }
    return memory;
  }
  void limit_memory(double bytes) override {
    GpuSpec part = *gpu_;
    part.memory = Bytes{std::llround(bytes)};
    try {
      service_->resize(size_replica(config_, part, service_->log().requests, name_, false));
    } catch (const CannotFinish& /*too_little_for_the_defaults*/) {
      service_->resize(least_sizing());
    }
  }

  void start(Callback done) override { service_->start(done); }
  void start_round(Callback done) override { service_->start_round(done); }
  [[nodiscard]] bool rounds_interact() const override { return service_->rounds_overlap(); }
  [[nodiscard]] double progress() const override { return service_->progress(); }
  [[nodiscard]] std::string waiting_for() const override {
    const ServiceCounts& counts = service_->log().now;
    return fmt::format("its batches wait for their GPUs or links, with {} running and {} queued",
                       counted(counts.running, "request"), format_count(counts.waiting));
  }

  void report(JobOutcome& outcome, const Record& record) override {
    const ServiceLog& log = service_->log();
    const double seconds = outcome.seconds();
    const ServeOutcome& served = outcome.figures.emplace<ServeOutcome>(measure(seconds));
    outcome.work = {.tokens = static_cast<double>(served.output_tokens),
                    .offered_per_done = 1 + 1.0 * served.rejected_requests / served.requests,
                    .service = {{served.gpus, served.output_tokens_per_s, served.requests_per_s}}};
    if (served.overloaded) {
      world_->warnings.add(
          fmt::format("job '{}' falls behind its requests, so a longer run would show longer "
                      "waits; add replicas, or lower the rate",
                      name_));
    }
    served.report(record);
    record.set("batches", log.batches);
    record.set("mean_batch", 1.0 * log.batched_requests / log.batches);
    const Record breakdown = record.child("breakdown_s");
    breakdown.set("compute", served.compute_s);
    breakdown.set("exposed_communication", served.communication_s);
    breakdown.set("host", served.host_s);
    breakdown.set("idle", served.idle_s);
    report_replica(record, served);
    report_history(record.list("history"), log, service_->sizing().kv_blocks * config_.replicas);
    enter_kernels(seconds);
    if (spec_.gpus_communicate()) {
      library_->warn_of_idle_settings(world_->warnings);
    }
  }

private:
  [[nodiscard]] ReplicaSizing least_sizing() const {
    return least_replica(config_, *gpu_, service_->log().requests, name_);
  }

  /// So that a precision which the GPU lacks is refused at its key, before the run.
  void check_kernels(const GpuSpec& gpu) const {
    PassCosts costs{config_, gpu, config_.pp - 1};
    costs.of({.tokens = 1, .answers = 1});
    try {
      costs.of({.decodes = config_.generates() ? 1 : 0, .decode_keys = 1});
    } catch (const BadSetting& bad) {
      throw BadSetting("kv_precision", bad.what());
    }
  }

  void check_collectives() {
    const collective::NcclSettings& nccl = spec_.nccl;
    library_.emplace(world_->nccl(nccl, *gpu_));
    const std::array calls{collective::CollectiveCall{collective::CollectiveOp::all_reduce, Bytes{1024}},
                           collective::CollectiveCall{collective::CollectiveOp::all_gather, Bytes{1024}}};
    const bool forced = nccl.narrows_choice();
    for (std::size_t first = 0; forced && config_.tp > 1 && first < gpus_.size(); first += config_.tp) {
      std::ignore = library_->plan(std::span{gpus_}.subspan(first, config_.tp), 0, calls);
    }
  }

  void warn_of_idle_keys() const {
    const auto warn_if = [this](bool idle, std::string_view key, std::string_view reason) {
      if (idle && spec_.source.find(key) != nullptr) {
        world_->warnings.add(fmt::format("job '{}': '{}' has no effect, since {}", name_, key, reason));
      }
    };
    warn_if(!spec_.gpus_communicate(), "nccl", "each replica has one GPU");
    warn_if(!config_.generates(), "requests.output_tokens", "the model generates no tokens");
    warn_if(config_.model.family == catalog::ModelFamily::resnet, "requests.input_tokens",
            "a request is one image");
    warn_if(config_.replicas == 1, "routing", "there is one replica");
    warn_if(config_.kv_tokens.has_value(), "engine.kv_fraction", "kv_tokens sizes the cache");
    warn_if(!config_.engine.cuda_graphs, "engine.graph_batches", "cuda_graphs is off");
    for (const std::string_view key : {"graph_batches", "chunked_prefill", "kv_policy", "kv_block_tokens",
                                       "kv_fraction", "least_batch_tokens", "most_batch_tokens"}) {
      warn_if(!config_.generates(), fmt::format("engine.{}", key), "the model generates no tokens");
    }
    for (const std::string_view key : {"overlap_host", "iteration_time", "launch_time", "sequence_time"}) {
      warn_if(!world_->overheads, fmt::format("engine.{}", key), "overheads are off");
    }
  }

  void warn_of_unvalidated() const {
    const auto warn_if = [this](bool applies, std::string_view doubt) {
      if (applies) {
        world_->warnings.add(fmt::format("{}; see docs/serving.md", doubt));
      }
    };
    warn_if(config_.precision == Precision::fp4,
            "no FP4 kernel has been measured, and published FP4 runs are slower than predicted");
    warn_if(config_.pp > 1,
            "no measured run checks serving in a pipeline, whose throughput is likely to be overstated");
    warn_if(config_.model.experts > 0, "no measured run checks serving with experts");
    for (const std::string& caveat : format_caveats(config_, *gpu_)) {
      world_->warnings.add(caveat + "; see docs/engines.md");
    }
    for (const std::string& caveat : model_caveats(config_.model)) {
      world_->warnings.add(caveat + "; see docs/models.md");
    }
    warn_if(!config_.engine.validated,
            fmt::format("no measured run checks the engine {}", printable(config_.engine.name)));
  }

  [[nodiscard]] ServeOutcome measure(double seconds) const {
    const ServiceLog& log = service_->log();
    const StageWorker::Usage usage = service_->mean_usage();
    std::int64_t input_tokens = 0;
    for (const ServedRequest& request : log.requests) {
      input_tokens +=
          request.ended && config_.model.family != catalog::ModelFamily::resnet ? request.input_tokens : 0;
    }
    ServeOutcome served{
        .requests = log.now.answered,
        .rejected_requests = std::ssize(log.requests) - log.now.answered,
        .input_tokens = input_tokens,
        .output_tokens = log.now.output_tokens,
        .requests_per_s = log.now.answered / seconds,
        .input_tokens_per_s = input_tokens / seconds,
        .output_tokens_per_s = log.now.output_tokens / seconds,
        .compute_s = usage.kernel_seconds,
        .communication_s = usage.communication_seconds,
        .host_s = usage.host_seconds,
        .idle_s =
            std::max(seconds - usage.kernel_seconds - usage.communication_seconds - usage.host_seconds, 0.0),
        .peak_bytes = service_->sizing().bytes(),
        .gpus = std::ssize(gpus_) * world_->devices.fraction()};
    served.judge(log.requests, config_);
    if (spec_.keeps_requests) {
      served.each_request = log.requests;
    }
    return served;
  }

  /// All that a device ran, as one kernel on that part of a whole GPU.
  void enter_kernels(double seconds) const {
    const StageWorker::Usage usage = service_->mean_usage();
    const double fraction = world_->devices.fraction();
    const int instances = config_.instances.value_or(1);
    if (world_->ledger.kernels != nullptr) {
      world_->ledger.kernels->push_back({std::min(instances * usage.kernel_seconds, seconds),
                                         instances * usage.joules / fraction, fraction * std::ssize(gpus_)});
    }
  }

  void report_replica(const Record& record, const ServeOutcome& served) const {
    const ReplicaSizing& sizing = service_->sizing();
    const Record memory = record.child("memory");
    memory.set("peak_bytes", std::llround(served.peak_bytes));
    memory.set("capacity_bytes", std::llround(usable_memory(*gpu_)));
    memory.set("weights_bytes", std::llround(sizing.weight_bytes));
    memory.set("activations_bytes", std::llround(sizing.activation_bytes));
    record.set("model", config_.model.name);
    record.set("engine", config_.engine.name);
    record.set("precision", name_of(config_.precision));
    if (config_.weights) {
      record.set("weights", name_of(*config_.weights));
    }
    record.set("gpus", served.gpus);
    record.set("replicas", config_.replicas);
    record.child("parallel").set("tp", config_.tp);
    record.child("parallel").set("pp", config_.pp);
    record.child("parallel").set("ep", config_.ep);
    record.set("max_batch", sizing.max_batch);
    if (!config_.generates()) {
      record.set("instances", config_.instances.value_or(1));
      return;
    }
    record.set("max_batch_tokens", sizing.max_batch_tokens);
    memory.set("kv_cache_bytes", std::llround(sizing.kv_bytes));
    const Record cache = record.child("kv_cache");
    cache.set("precision", name_of(*config_.kv_precision));
    cache.set("tokens", sizing.kv_blocks * config_.engine.kv_block_tokens);
    cache.set("peak_fraction", 1.0 * service_->log().peak_kv_blocks / sizing.kv_blocks);
    cache.set("preemptions", service_->log().preemptions);
  }

  const ServeSpec& spec_;
  /// With the defaults that depend on the GPU, once prepared.
  ServeConfig config_;
  World* world_ = nullptr;
  const GpuSpec* gpu_ = nullptr;
  std::string name_;
  std::vector<GpuId> gpus_;
  std::optional<collective::Nccl> library_;
  std::optional<InferenceService> service_;
};

} // namespace

JobKind ServeSpec::kind() const {
  return {.name = "serve", .help = "A model that answers requests.", .order = 2};
}

void ServeSpec::declare(Keys& keys, const Catalog& catalog) {
  config.declare(keys, catalog);
  declare_nccl(keys, nccl);
}

void ServeSpec::read(const Catalog& catalog, const JobFiles& files) {
  JobSpec::read(catalog, files);
  config.requests.load(files);
  if (config.dp == config.replicas) {
    config.dp.reset();
  }
}

std::unique_ptr<Job> ServeSpec::make_job() const {
  return std::make_unique<ServeJob>(*this);
}

AnyJobSpec serve_job_prototype() {
  return ServeSpec{};
}

} // namespace rackcast::workload
