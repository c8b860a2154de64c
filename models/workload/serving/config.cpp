#include "models/workload/serving/config.h"

#include "models/catalog/model_shape.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::workload {
namespace {

constexpr double largest_batch = 1 << 20;

void allow_auto(Key& key, int& size) {
  key.range(1, 4096).read = [&size](const Node& node, Bounds bounds) {
    size = Value<std::optional<int>>::read(node, bounds).value_or(1);
  };
}

void declare_batching(Keys& keys, ServeConfig& config) {
  keys.add("max_batch", config.max_batch, "The most requests in one batch.")
      .range(1, largest_batch)
      .otherwise("what the KV cache holds, or the largest preferred_batch, or the engine's most_batch");
  keys.add("max_queue", config.max_queue, "A replica with this many requests waiting turns new ones away.")
      .range(1, most_requests)
      .otherwise("no limit");
  keys.add("max_batch_tokens", config.max_batch_tokens,
           "For a language model: the most tokens, of prompts and answers, in one iteration.")
      .range(1, most_request_tokens)
      .otherwise("enough to keep a full batch supplied with prompts");
  keys.add("kv_tokens", config.kv_tokens, "For a language model: the tokens that a replica's KV cache holds.")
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

} // namespace

void ServeConfig::declare(Keys& keys, const Catalog& catalog) {
  keys.custom("model", "catalog name, config.json, or mapping", "The model to serve.",
              [this, &catalog](const Node& node) {
                model = read_model(node, catalog);
                engine = catalog.get<catalog::EngineSpec>(generates() ? "tensorrt-llm" : "tensorrt");
              })
      .required();
  catalog.add(keys, "engine", engine, "The inference engine, and its options.")
      .otherwise("`tensorrt-llm`, or `tensorrt` for a fixed-shape model");
  catalog.add(keys, "attention", attention, "The attention kernels.").otherwise("the usual ones on the GPU");
  keys.add("precision", precision, "Of the layers' weights and GEMMs. The rest stays in 16 bits.");
  keys.add("kv_precision", kv_precision, "Of the KV cache.").otherwise("fp8 beside fp8 or fp4, else 16 bits");
  keys.section("parallel", "How one replica is divided among GPUs.", [this](Keys& inner) {
    allow_auto(inner.add("tp", tp, "Tensor-parallel ranks. `plan` chooses it unless a number is given."), tp);
    allow_auto(inner.add("pp", pp, "Pipeline stages, likewise."), pp);
    inner.add("ep", ep, "Groups among the tp ranks that hold different experts.").range(1, 4096);
    inner.add("dp", dp, "Another name for `replicas`.").range(1, 1 << 20).read = [this](const Node& node,
                                                                                        Bounds bounds) {
      dp = Value<std::optional<int>>::read(node, bounds);
      replicas = dp.value_or(1);
    };
  });
  keys.section("experts", "How tokens reach their experts, where ep spans the groups of attention_dp.",
               [this, &catalog](Keys& inner) { experts.declare(inner, catalog); });
  keys.add("replicas", replicas, "Copies of the model, each on its own tp x pp GPUs or its own slice.")
      .range(1, 1 << 20);
  keys.add("routing", routing, "Which replica gets a request: each in turn, or the one with the fewest.")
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
  if (dp.value_or(replicas) != replicas) {
    throw BadSetting("parallel.dp", "dp is another name for replicas, and the two differ; remove one");
  }
  model.family == catalog::ModelFamily::resnet ? check_resnet_job(*this) : check_transformer_split(*this);
  if (ep > 1 && (model.experts == 0 || model.experts % ep != 0 || tp % ep != 0)) {
    throw BadSetting("parallel.ep",
                     fmt::format("ep {} must divide both tp {} and the model's {}; change it, or remove it",
                                 ep, tp, counted(model.experts, "expert")));
  }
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

void ServeConfig::choose_for(const GpuSpec& gpu, const Catalog& catalog) {
  // One layer serves for every draft token: the model's own for that, or one like its last.
  model.mtp_layers = speculation ? 1 : 0;
  layers = list_layers(model);
  if (dispatches_tokens()) {
    experts.choose(catalog);
  }
  if (attention.name.empty()) {
    attention = catalog.get<catalog::AttentionSpec>(gpu.generation.serving_attention);
  }
  if (!kv_precision) {
    const bool narrow = precision == Precision::fp8 || precision == Precision::fp4;
    kv_precision = narrow && generates() ? Precision::fp8 : unquantised_precision(*this, gpu);
  }
}

Precision unquantised_precision(const ServeConfig& config, const GpuSpec& gpu) {
  if (element_bytes(config.precision) >= 2) {
    return config.precision;
  }
  return gpu.peak_flops(Precision::bf16) > 0 ? Precision::bf16 : Precision::fp16;
}

} // namespace rackcast::workload
