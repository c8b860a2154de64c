#include "models/workload/serving/config.h"

#include "models/catalog/hardware/gpu_support.h"
#include "models/catalog/model_shape.h"
#include "models/workload/job/job.h"
#include "models/workload/job/job_spec.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::workload {
namespace {

constexpr double largest_batch = 1 << 20;
constexpr int most_replica_gpus = 1 << 20;

void allow_auto(Key& key, int& size) {
  key.range(1, 4096).read = [&size](const Node& node, Bounds bounds) {
    size = Value<std::optional<int>>::read(node, bounds).value_or(1);
  };
}

/// Of a ServeConfig or a PrefillPool.
template <class Layout>
void declare_replica_layout(Keys& keys, Layout& layout) {
  allow_auto(keys.add("tp", layout.tp, "Tensor-parallel ranks. `plan` chooses it unless a number is given."),
             layout.tp);
  allow_auto(keys.add("pp", layout.pp, "Pipeline stages, likewise."), layout.pp);
  allow_auto(keys.add("attention_dp", layout.attention_dp,
                      "Groups of tp ranks in a stage, which have their own requests and KV caches and share "
                      "the experts."),
             layout.attention_dp);
  allow_auto(keys.add("ep", layout.ep,
                      "Groups among a stage's tp x attention_dp ranks that hold different experts."),
             layout.ep);
}

/// A mapping whose presence turns a feature on.
template <class Section>
Key& declare_feature(Keys& keys, std::string_view name, std::optional<Section>& section,
                     std::string_view help, std::string_view kind = "mapping") {
  Key& key = keys.custom(name, kind, help, [&section](const Node& node) {
    Keys inner;
    section.emplace().declare(inner);
    inner.read(node);
  });
  key.visit_inner = keys_of_example<Section>();
  return key;
}

void declare_prefill(Keys& keys, std::optional<PrefillPool>& prefill) {
  Key& key =
      declare_feature(keys, "prefill", prefill,
                      "Separate replicas that take in the prompts, and send each one's KV cache to the "
                      "job's own. `auto` lets `plan` try them, and `none` forbids it.",
                      "mapping, `auto` or `none`");
  key.read = [read = key.read](const Node& node, Bounds bounds) {
    if (!node.is_scalar() || (!is_auto(node) && node.text() != "none")) {
      read(node, bounds);
    }
  };
}

void declare_batching(Keys& keys, ServeConfig& config) {
  keys.add("max_batch", config.max_batch,
           "The most requests in one batch, or in each group's with attention_dp.")
      .range(1, largest_batch)
      .otherwise("what the KV cache holds, or the largest preferred_batch, or the engine's most_batch");
  keys.add("max_queue", config.max_queue, "A replica with this many requests waiting turns new ones away.")
      .range(1, most_requests)
      .otherwise("no limit");
  keys.add("max_batch_tokens", config.max_batch_tokens,
           "For a language model: the most tokens, of prompts and answers, in one iteration.")
      .range(1, most_request_tokens)
      .otherwise("enough to keep a full batch supplied with prompts");
  keys.add("kv_tokens", config.kv_tokens,
           "For a language model: the tokens that the KV cache of a replica, or of each group of "
           "attention_dp, holds.")
      .range(1, 1e12)
      .otherwise("what fits");
  keys.add("preferred_batch", config.preferred_batch,
           "For a fixed-shape model: batches that are sent as soon as they are full, the largest first.")
      .range(1, largest_batch);
  keys.add("queue_delay", config.queue_delay,
           "For a fixed-shape model: how long a request may be held for its batch to fill.")
      .range(0, 3600)
      .otherwise("0s");
  keys.add("instances", config.instances,
           "For a fixed-shape model: copies that share a replica's GPU and its queue.")
      .range(1, 64)
      .otherwise("1");
}

void declare_target(Keys& keys, LatencyTarget& target) {
  keys.add("first_token", target.first_token, "The limit on the time to the first token.").range(1e-6, 1e6);
  keys.add("per_token", target.per_token, "The limit on a request's mean time between its later tokens.")
      .range(1e-6, 1e6);
  keys.add("latency", target.latency, "The limit on the time to the whole answer.").range(1e-6, 1e6);
  keys.add("percentile", target.percentile, "The percentage of requests that must meet each limit.")
      .range(1, 100)
      .otherwise("99");
}

void check_kind_of_model(const ServeConfig& config) {
  const auto refuse = [&config](bool given, const std::string& key, bool for_generation) {
    if (given && for_generation != config.generates()) {
      throw BadSetting(key, fmt::format("'{}' is for {}, and {} {}; remove it", key,
                                        for_generation ? "language models" : "fixed-shape models",
                                        printable(config.model.name),
                                        for_generation ? "generates no tokens" : "is batched continuously"));
    }
  };
  refuse(config.kv_precision.has_value(), "kv_precision", true);
  refuse(config.kv_tokens.has_value(), "kv_tokens", true);
  refuse(config.max_batch_tokens.has_value(), "max_batch_tokens", true);
  refuse(config.attention_dp > 1, "parallel.attention_dp", true);
  refuse(config.prefill.has_value(), "prefill", true);
  refuse(config.speculation.has_value(), "speculation", true);
  refuse(config.prefix_cache, "prefix_cache", true);
  refuse(config.requests.shared_prefix.has_value(), "requests.shared_prefix", true);
  refuse(config.target.per_token.has_value(), "target.per_token", true);
  refuse(!config.preferred_batch.empty(), "preferred_batch", false);
  refuse(config.queue_delay.has_value(), "queue_delay", false);
  refuse(config.instances.has_value(), "instances", false);
}

void check_resnet_job(const ServeConfig& config) {
  if (config.gpus_per_replica() > 1) {
    throw BadSetting("parallel", "a ResNet is not split among GPUs; use replicas in place of tp and pp");
  }
  if (!config.attention.name.empty()) {
    throw BadSetting("attention", "a ResNet has no attention; remove it");
  }
}

void check_transformer_split(const ServeConfig& config) {
  const catalog::ModelShape& model = config.model;
  if (model.heads % config.tp != 0) {
    throw BadSetting("parallel.tp", fmt::format("{} heads do not divide among tp {}; use a divisor of {}",
                                                model.heads, config.tp, model.heads));
  }
  check_layer_split(model, config.tp, 1);
  if (config.pp > model.layers) {
    throw BadSetting("parallel.pp", fmt::format("{} cannot fill pp {}; lower it",
                                                counted(model.layers, "layer"), config.pp));
  }
}

void check_replica(const ServeConfig& config) {
  const catalog::ModelShape& model = config.model;
  if (std::int64_t{config.gpus_per_stage()} * config.pp > most_replica_gpus) {
    throw BadSetting("parallel",
                     fmt::format("tp x attention_dp x pp is above the limit of {} GPUs; lower one",
                                 format_count(most_replica_gpus)));
  }
  model.family == catalog::ModelFamily::resnet ? check_resnet_job(config) : check_transformer_split(config);
  if (config.attention_dp > 1 && model.experts == 0) {
    throw BadSetting("parallel.attention_dp",
                     fmt::format("the groups of attention_dp share experts, and {} has none; use replicas in "
                                 "its place",
                                 printable(model.name)));
  }
  if (config.ep > 1 &&
      (model.experts == 0 || model.experts % config.ep != 0 || config.gpus_per_stage() % config.ep != 0)) {
    throw BadSetting("parallel.ep",
                     fmt::format("ep {} must divide both tp {} x attention_dp {} and the model's {}; change "
                                 "it, or remove it",
                                 config.ep, config.tp, config.attention_dp,
                                 counted(model.experts, "expert")));
  }
  if (config.max_batch_tokens.value_or(most_request_tokens) < config.tokens_per_decode()) {
    throw BadSetting("max_batch_tokens",
                     fmt::format("a request takes {} tokens of an iteration with its draft; raise "
                                 "max_batch_tokens, or lower speculation.tokens",
                                 config.tokens_per_decode()));
  }
}

void check_routing(const ServeConfig& config) {
  if (config.routing == RequestRouting::cache_aware && !config.prefix_cache) {
    throw BadSetting("routing",
                     "cache_aware routes by cached prefixes; set prefix_cache: true, or use least_loaded");
  }
}

} // namespace

void PrefillPool::declare(Keys& keys) {
  keys.add("replicas", replicas, "Copies of the model that only take in prompts.").range(1, 1 << 20);
  keys.section("parallel", "How one of them is divided among GPUs.",
               [this](Keys& inner) { declare_replica_layout(inner, *this); });
  keys.add("max_batch", max_batch, "The most prompts in one batch.")
      .range(1, largest_batch)
      .otherwise("the job's");
  keys.add("max_batch_tokens", max_batch_tokens, "The most tokens in one iteration.")
      .range(1, most_request_tokens)
      .otherwise("the job's");
  keys.add("kv_tokens", kv_tokens, "The tokens that each KV cache holds.")
      .range(1, 1e12)
      .otherwise("the job's");
  keys.add("pool", pool, "The one of `cluster.pools` that they run on.")
      .otherwise("that of the job's own replicas");
}

void Speculation::declare(Keys& keys) {
  keys.add("tokens", tokens, "The draft tokens that each pass checks for each request.")
      .range(1, 64)
      .required();
  keys.add("acceptance", acceptance, "The chance that a draft token is accepted, if the one before was.")
      .range(0, 1)
      .required();
}

void ServeConfig::declare(Keys& keys, const Catalog& catalog) {
  keys.custom("model", "catalog name, config.json, or mapping", "The model to serve.",
              [this, &catalog](const Node& node) {
                model = read_model(node, catalog);
                engine = catalog.get<catalog::EngineSpec>(generates() ? "tensorrt-llm" : "tensorrt");
              })
      .required();
  catalog.add(keys, "engine", engine, "The inference engine, and its options.")
      .otherwise("`tensorrt-llm`, but `vllm` on AMD's GPUs, or `tensorrt` for a fixed-shape model");
  catalog.add(keys, "attention", attention, "The attention kernels.").otherwise("the usual ones on the GPU");
  declare_formats(keys, *this);
  keys.section("parallel", "How one replica is divided among GPUs.", [this](Keys& inner) {
    declare_replica_layout(inner, *this);
    inner.add("dp", dp, "Another name for `replicas`.").range(1, 1 << 20).read = [this](const Node& node,
                                                                                        Bounds bounds) {
      dp = Value<std::optional<int>>::read(node, bounds);
      replicas = dp.value_or(1);
    };
  });
  keys.section("experts", "How tokens reach experts on other ranks.",
               [this, &catalog](Keys& inner) { experts.declare(inner, catalog); });
  keys.add("replicas", replicas,
           "Copies of the model, each on its own tp x attention_dp x pp GPUs or its own slice.")
      .range(1, 1 << 20);
  declare_prefill(keys, prefill);
  declare_feature(keys, "speculation", speculation, "Speculative decoding, with a draft of one layer.");
  keys.add("prefix_cache", prefix_cache, "Whether prompts that begin alike share the KV cache of that part.");
  keys.add("routing", routing,
           "Which replica gets a request: each in turn, the one with the fewest, or one that has its prefix "
           "cached.")
      .otherwise("`round_robin`, or `least_loaded` with a concurrency");
  keys.section("requests", "What is asked of it, and when.", [this](Keys& inner) { requests.declare(inner); })
      .required();
  declare_batching(keys, *this);
  keys.section("target",
               "The latency to meet. `run` checks it, and `plan` finds the fewest GPUs that meet it.",
               [this](Keys& inner) { declare_target(inner, target); });
}

void ServeConfig::check() const {
  check_kind_of_model(*this);
  check_formats(*this);
  if (dp.value_or(replicas) != replicas) {
    throw BadSetting("parallel.dp", "dp is another name for replicas, and the two differ; remove one");
  }
  check_replica(*this);
  if (prefill) {
    under_key("prefill", [this] { check_replica(for_prefill()); });
  }
  check_routing(*this);
  if (max_batch && !preferred_batch.empty() && std::ranges::max(preferred_batch) > *max_batch) {
    throw BadSetting("preferred_batch",
                     fmt::format("a preferred batch is above max_batch {}; lower it", *max_batch));
  }
  if (max_queue && requests.concurrency) {
    throw BadSetting("max_queue", "a fixed number of clients already bounds the queue; remove max_queue");
  }
  if (target.percentile && !target.any()) {
    throw BadSetting("target", "the target has no limit; give it a first_token, per_token or latency");
  }
}

ServeConfig ServeConfig::for_prefill() const {
  ServeConfig config = *this;
  config.prefill.reset();
  config.dp.reset();
  config.replicas = prefill->replicas;
  config.tp = prefill->tp;
  config.pp = prefill->pp;
  config.ep = prefill->ep;
  config.attention_dp = prefill->attention_dp;
  config.max_batch = prefill->max_batch ? prefill->max_batch : max_batch;
  config.max_batch_tokens = prefill->max_batch_tokens ? prefill->max_batch_tokens : max_batch_tokens;
  config.kv_tokens = prefill->kv_tokens ? prefill->kv_tokens : kv_tokens;
  return config;
}

void ServeConfig::choose_for(const GpuSpec& gpu, const Catalog& catalog) {
  // One layer serves for every draft token: the model's own for that, or one like its last.
  model.mtp_layers = speculation ? 1 : 0;
  layers = list_layers(model);
  if (dispatches_tokens()) {
    experts.choose(catalog);
    catalog::require_platform(gpu, experts.decoding.only_on, "experts.dispatcher", experts.decoding.name,
                              "all_to_all");
  }
  if (attention.name.empty()) {
    attention = catalog.get<catalog::AttentionSpec>(gpu.generation.serving_attention);
  }
  catalog::require_platform(gpu, engine.only_on, "engine", engine.name, gpu.generation.engine);
  engine.choose_for(gpu, tp);
  choose_formats(*this, gpu);
}

Precision unquantised_precision(const ServeConfig& config, const GpuSpec& gpu) {
  if (element_bytes(config.precision) >= 2) {
    return config.precision;
  }
  return gpu.peak_flops(Precision::bf16) > 0 ? Precision::bf16 : Precision::fp16;
}

} // namespace rackcast::workload
