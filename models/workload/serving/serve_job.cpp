#include "models/workload/serving/serve_job.h"

#include "models/workload/job/footprint.h"
#include "models/workload/serving/request_scheduler.h"
#include "models/workload/serving/serve_placement.h"
#include "models/workload/serving/serve_report.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace rackcast::workload {
namespace {

class ServeJob final : public Job {
public:
  explicit ServeJob(const ServeSpec& spec) : spec_(spec), config_(spec.config) {}

  std::vector<GpuId> choose_gpus(GpuOffer& offered, World& world) override {
    return gpus_ = choose_serving_gpus(config_, offered, world);
  }

  void prepare(const std::string& name, World& world) override {
    world_ = &world;
    name_ = name;
    const GpuSpec& gpu = gpu_of(config_);
    choose_engine(gpu);
    if (config_.prefill) {
      ServeConfig& prefill = prefill_config_.emplace(config_.for_prefill());
      prefill.choose_for(gpu_of(prefill), world.catalog);
    }
    config_.choose_for(gpu, world.catalog);
    check_kernels(config_);
    if (config_.prefill) {
      check_kernels(*prefill_config_);
      // Replicas that only decode need no room in a batch for prompts.
      config_.engine.most_batch_tokens = config_.engine.least_batch_tokens;
    }
    const std::uint64_t seed = hash_of(world.seed, name);
    const int fixed_input = config_.model.family == catalog::ModelFamily::resnet ? 1 : config_.model.seq_len;
    std::vector<ServedRequest> requests = config_.requests.draw(
        seed, config_.generates() ? std::nullopt : std::optional{fixed_input}, world.warnings);
    const GpuSpec& last = world.devices.spec_of(gpus_.back());
    library_.emplace(
        under_key("nccl", [&] { return world.nccl(spec_.nccl, last.sms > gpu.sms ? last : gpu); }));
    const int job = world.users->will_list_uses(name);
    const auto set_up = [&](const ServeConfig& config, std::span<const GpuId> gpus) {
      const ReplicaSizing sizing = size_pool(config, requests, [&](std::span<const ServedRequest> seen) {
        return size_replica(config, gpu_of(config), seen, name, world.devices.fraction() == 1);
      });
      under_key("nccl", [&] { check_collectives(config, gpus); });
      return PoolSetup{{config, world.environment(nullptr), *library_, world.ledger, *world.users, job, seed,
                        world.overheads, world.exact},
                       sizing,
                       {gpus.begin(), gpus.end()}};
    };
    const std::size_t own_gpus = std::int64_t{config_.replicas} * config_.gpus_per_replica();
    PoolSetup own = set_up(config_, std::span{gpus_}.first(own_gpus));
    std::optional<PoolSetup> prefill;
    if (prefill_config_) {
      prefill.emplace(set_up(*prefill_config_, std::span{gpus_}.subspan(own_gpus)));
    }
    warn_of_idle_keys();
    warn_of_unvalidated();
    world.network.expect_host_traffic();
    service_.emplace(std::move(own), std::move(prefill), std::move(requests));
  }

  [[nodiscard]] JobMemory memory() const override {
    JobMemory memory{.can_yield = std::numeric_limits<double>::infinity(),
                     .least_duration = service_->log().requests.back().arrival,
                     .remedy = config_.generates()
                                   ? "use a narrower precision, a higher tp or a lower kv_tokens"
                                   : "lower max_batch or instances"};
    for (const ReplicaPool& pool : service_->pools()) {
      const double bytes = pool.sizing().bytes();
      memory.can_yield = std::clamp(bytes - least_sizing(pool.config()).bytes(), 0.0, memory.can_yield);
      for (const GpuId gpu : pool.gpus()) {
        memory.bytes.emplace_back(gpu, bytes + gpu_of(pool.config()).memory_reserve.real());
      }
    }
    return memory;
  }
  void limit_memory(double bytes) override {
    for (ReplicaPool& pool : service_->pools()) {
      GpuSpec part = gpu_of(pool.config());
      part.memory = std::min(part.memory, Bytes{std::llround(bytes)});
      try {
        pool.resize(
            size_pool(pool.config(), service_->log().requests, [&](std::span<const ServedRequest> seen) {
              return size_replica(pool.config(), part, seen, name_, false);
            }));
      } catch (const CannotFinish& /*too_little_for_the_defaults*/) {
        pool.resize(least_sizing(pool.config()));
      }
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
    const double seconds = outcome.seconds();
    ServeOutcome& served =
        outcome.figures.emplace<ServeOutcome>(measure_service(*service_, config_, seconds));
    if (spec_.keeps_requests) {
      served.each_request = service_->log().requests;
    }
    outcome.work = {.tokens = static_cast<double>(served.output_tokens),
                    .offered_per_done = 1 + 1.0 * served.rejected_requests / served.requests,
                    .service = {{served.gpus, served.output_tokens_per_s, served.requests_per_s}}};
    if (served.overloaded) {
      world_->warnings.add(
          fmt::format("job '{}' falls behind its requests, so a longer run would show longer "
                      "waits; add replicas, or lower the rate",
                      name_));
    }
    report_service(*service_, served, record);
    for (const ReplicaPool& pool : service_->pools()) {
      enter_kernels(pool, seconds);
    }
    if (uses_nccl()) {
      library_->warn_of_idle_settings(world_->warnings);
    } else {
      library_->warn_of_idle_classes(world_->warnings);
    }
  }

private:
  /// Of the job's own replicas, whose GPUs come first, or of those that prefill.
  [[nodiscard]] const GpuSpec& gpu_of(const ServeConfig& config) const {
    return world_->devices.spec_of(&config == &config_ ? gpus_.front() : gpus_.back());
  }

  [[nodiscard]] bool uses_nccl() const {
    return config_.gpus_per_replica() > 1 || (config_.prefill && config_.prefill->gpus_per_replica() > 1);
  }

  /// Calls `size` with the requests as the pool of `config` sees them.
  template <class Size>
  [[nodiscard]] ReplicaSizing size_pool(const ServeConfig& config, std::span<const ServedRequest> requests,
                                        const Size& size) const {
    if (&config == &config_) {
      return size(requests);
    }
    std::vector<ServedRequest> prompts{requests.begin(), requests.end()};
    for (ServedRequest& prompt : prompts) {
      prompt.output_tokens = 1;
    }
    try {
      return under_key("prefill", [&] { return size(prompts); });
    } catch (const CannotFinish& misfit) {
      throw CannotFinish(fmt::format("the prefill pool of {}", misfit.what()));
    }
  }

  [[nodiscard]] ReplicaSizing least_sizing(const ServeConfig& config) const {
    return size_pool(config, service_->log().requests, [&](std::span<const ServedRequest> seen) {
      return least_replica(config, gpu_of(config), seen, name_);
    });
  }

  /// So that a precision which the GPU lacks is refused at its key, before the run.
  void check_kernels(const ServeConfig& config) const {
    PassCosts costs{config, gpu_of(config), config.pp - 1};
    costs.of({.tokens = 1, .answers = 1});
    try {
      costs.of({.decodes = config_.generates() ? 1 : 0, .decode_keys = 1});
    } catch (const BadSetting& bad) {
      throw BadSetting("kv_precision", bad.what());
    }
  }

  /// The keys were read before the GPU was known, so those of an unnamed engine are laid over its default.
  void choose_engine(const GpuSpec& gpu) {
    const std::string usual = config_.generates() ? gpu.generation.engine : "tensorrt";
    const bool was_read = spec_.source.is_mapping();
    if (config_.engine.name.empty() || (was_read && config_.engine.name != usual && !names_engine())) {
      config_.engine = world_->catalog.get<catalog::EngineSpec>(usual);
      if (const Node* options = spec_.source.find("engine")) {
        world_->catalog.read(*options, config_.engine);
      }
    }
  }

  [[nodiscard]] bool names_engine() const {
    const Node* engine = spec_.source.find("engine");
    return engine != nullptr && (engine->is_scalar() || engine->find("base") != nullptr);
  }

  void check_collectives(const ServeConfig& config, std::span<const GpuId> gpus) const {
    const std::array calls{collective::CollectiveCall{collective::CollectiveOp::all_reduce, Bytes{1024}},
                           collective::CollectiveCall{collective::CollectiveOp::all_gather, Bytes{1024}}};
    const bool forced = spec_.nccl.narrows_choice();
    for (std::size_t first = 0; forced && config.tp > 1 && first < gpus.size(); first += config.tp) {
      std::ignore = library_->plan(gpus.subspan(first, config.tp), 0, calls);
    }
  }

  void warn_of_idle_keys() const {
    const auto warn_if = [this](bool idle, std::string_view key, std::string_view reason) {
      if (idle && spec_.source.find(key) != nullptr) {
        world_->warnings.add(fmt::format("job '{}': '{}' has no effect, since {}", name_, key, reason));
      }
    };
    warn_if(!uses_nccl(), "nccl", "each replica has one GPU");
    warn_if(!config_.generates(), "requests.output_tokens", "the model generates no tokens");
    warn_if(config_.model.family == catalog::ModelFamily::resnet, "requests.input_tokens",
            "a request is one image");
    const ServeConfig& entry = prefill_config_ ? *prefill_config_ : config_;
    const bool among_groups = config_.routing == RequestRouting::cache_aware && entry.attention_dp > 1;
    warn_if(config_.replicas == 1 && entry.replicas == 1 && !among_groups, "routing", "there is one replica");
    warn_if(config_.prefix_cache && !config_.requests.marks_prefixes(), "prefix_cache",
            "no prompts begin alike; give requests a shared_prefix, or a trace with hash_ids");
    warn_if(!config_.prefix_cache, "requests.shared_prefix", "prefix_cache is off; set it to true");
    for (const std::string_view key : {"engine.batch_wait_iterations", "engine.batch_wait_fraction"}) {
      warn_if(config_.engine.batch_wait_iterations == 0 || config_.engine.batch_wait_fraction == 0, key,
              "prompts wait only if batch_wait_iterations and batch_wait_fraction are both above zero");
      warn_if(config_.attention_dp > 1 || config_.prefill, key,
              "prompts do not wait under attention_dp or separate prefill");
    }
    warn_if(config_.prefill.has_value(), "engine.prompts_first", "prompts have replicas of their own");
    warn_if(config_.kv_tokens.has_value(), "engine.kv_fraction", "kv_tokens sizes the cache");
    for (const std::string_view key : {"engine.graph_batches", "engine.graph_tokens"}) {
      warn_if(!config_.engine.cuda_graphs, key, "cuda_graphs is off");
    }
    warn_if(!config_.dispatches_tokens() && !entry.dispatches_tokens(), "experts.dispatcher",
            "tokens are dispatched only where attention_dp is above 1 and ep is tp x attention_dp");
    warn_if(config_.ep == 1 && entry.ep == 1, "experts.balanced", "ep is 1");
    for (const std::string_view key : {"engine.expert_efficiency", "engine.routing_skew"}) {
      warn_if(config_.model.experts == 0, key, "the model has no experts");
    }
    for (const std::string_view key : {"limit", "barrier", "efficiency"}) {
      warn_if(!world_->overheads || std::max(config_.tp, entry.tp) == 1,
              fmt::format("engine.all_reduce_{}", key),
              "the engine's own all-reduce needs overheads, and a tp above 1");
    }
    for (const std::string_view key :
         {"graph_batches", "chunked_prefill", "prompts_first", "batch_wait_iterations", "batch_wait_fraction",
          "kv_policy", "kv_block_tokens", "kv_fraction", "least_batch_tokens", "most_batch_tokens",
          "graph_tokens", "request_time", "tokenising_time"}) {
      warn_if(!config_.generates(), fmt::format("engine.{}", key), "the model generates no tokens");
    }
    for (const std::string_view key : {"overlap_host", "iteration_time", "launch_time", "sequence_time",
                                       "request_time", "tokenising_time"}) {
      warn_if(!world_->overheads, fmt::format("engine.{}", key), "overheads are off");
    }
    if (config_.generates() && config_.requests.recorded && config_.requests.marks_prefixes() &&
        !config_.prefix_cache && spec_.source.find("prefix_cache") == nullptr) {
      world_->warnings.add(
          fmt::format("{} marks shared prefixes, but every prompt is computed in full; vLLM and "
                      "SGLang cache prefixes by default, so set prefix_cache to true or false",
                      printable(config_.requests.trace.file().filename().string())));
    }
  }

  void warn_of_unvalidated() const {
    const auto warn_if = [this](bool applies, std::string_view doubt) {
      if (applies) {
        world_->warnings.add(fmt::format("{}; see docs/serving.md", doubt));
      }
    };
    warn_if(config_.pp > 1,
            "no measured run checks serving in a pipeline, whose throughput is likely to be overstated");
    constexpr int most_clients_checked = 64;
    warn_if(config_.model.experts > 0 &&
                config_.requests.concurrency.value_or(most_requests) > most_clients_checked,
            "published runs with experts and large batches are mostly slower than predicted");
    warn_if(config_.prefill.has_value(), "no measured run checks separate prefill");
    warn_if(config_.attention_dp > 1, "no graded run checks data-parallel attention");
    warn_if(config_.speculation.has_value(), "no measured run checks speculative decoding");
    for (const ServeConfig* config : {&config_, prefill_config_ ? &*prefill_config_ : &config_}) {
      for (const std::string& caveat : format_caveats(*config, gpu_of(*config))) {
        world_->warnings.add(caveat + "; see docs/engines.md");
      }
    }
    for (const std::string& caveat : model_caveats(config_.model)) {
      world_->warnings.add(caveat + "; see docs/models.md");
    }
    warn_if(!config_.engine.validated,
            fmt::format("no measured run checks the engine {}", printable(config_.engine.name)));
  }

  /// All that a device ran, as one kernel on that part of a whole GPU.
  void enter_kernels(const ReplicaPool& pool, double seconds) const {
    const StageWorker::Usage usage = pool.mean_usage();
    const double fraction = world_->devices.fraction();
    const int instances = config_.instances.value_or(1);
    if (world_->ledger.kernels != nullptr) {
      world_->ledger.kernels->push_back({std::min(instances * usage.kernel_seconds, seconds),
                                         instances * usage.joules / fraction,
                                         fraction * std::ssize(pool.gpus())});
    }
  }

  const ServeSpec& spec_;
  /// With the defaults that depend on the GPU, once prepared.
  ServeConfig config_;
  std::optional<ServeConfig> prefill_config_;
  World* world_ = nullptr;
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
  using collective::Purpose;
  static constexpr std::array purposes{Purpose::tensor, Purpose::expert, Purpose::pipeline, Purpose::kv_cache,
                                       Purpose::other};
  declare_nccl(keys, catalog, nccl, purposes);
}

void ServeSpec::read(const Catalog& catalog, const JobFiles& files) {
  JobSpec::read(catalog, files);
  config.requests.load(files);
  if (config.dp == config.replicas) {
    config.dp.reset();
  }
}

JobFootprint ServeSpec::footprint(const RunScale& /*scale*/) const {
  // Measured: its tables of costs and its result, and the queues of a replica's batcher and of each stage.
  constexpr double for_job = 40e3;
  constexpr double for_queue = 576;
  constexpr double for_gpu = 700;
  const auto for_pool = [](double replicas, double stages, double groups) {
    return replicas * (sizeof(ModelInstance) + groups * (sizeof(RequestScheduler) + for_queue) +
                       stages * (sizeof(StageWorker) + for_queue));
  };
  double replicas = for_job + for_gpu * static_cast<double>(config.gpus()) +
                    for_pool(config.replicas, config.pp, config.generates() ? config.attention_dp : 0);
  if (config.prefill) {
    replicas += for_pool(config.prefill->replicas, config.prefill->pp, config.prefill->attention_dp);
  }
  // The latencies of one that is not turned away are sorted for their percentiles.
  const double for_request = sizeof(ServedRequest) + (config.max_queue ? 0 : 2 * sizeof(double));
  return {config.gpus(),
          {{replicas, "the replicas that serve", "use fewer replicas"},
           {for_request * config.requests.least_count(), "the requests", "lower their count or duration"}}};
}

std::unique_ptr<Job> ServeSpec::make_job() const {
  return std::make_unique<ServeJob>(*this);
}

AnyJobSpec serve_job_prototype() {
  return ServeSpec{};
}

} // namespace rackcast::workload
