#pragma once

#include "models/catalog/hardware/gpu_spec.h"
#include "models/catalog/software/attention_spec.h"
#include "models/catalog/software/engine_spec.h"
#include "models/workload/layers/model_layers.h"
#include "models/workload/serving/request_source.h"
#include "models/workload/serving/served_experts.h"
#include "models/workload/serving/weight_format.h"

namespace rackcast::workload {

enum class RequestRouting { round_robin, least_loaded, cache_aware };
constexpr auto names_of(RequestRouting /*tag*/) {
  return std::array{"round_robin", "least_loaded", "cache_aware"};
}

/// Limits that a share of the requests must meet.
struct LatencyTarget {
  std::optional<Time> first_token;
  std::optional<Time> per_token;
  std::optional<Time> latency;
  std::optional<double> percentile;

  [[nodiscard]] bool any() const { return first_token || per_token || latency; }
};

/// Replicas that only take in prompts, and send each one's KV cache to a replica that decodes.
struct PrefillPool {
  int replicas = 1;
  int tp = 1;
  int pp = 1;
  int ep = 1;
  int attention_dp = 1;
  /// In place of the job's own.
  std::optional<int> max_batch;
  std::optional<int> max_batch_tokens;
  std::optional<std::int64_t> kv_tokens;
  /// The name of the nodes that it runs on.
  std::optional<std::string> pool;

  [[nodiscard]] int gpus_per_replica() const { return tp * attention_dp * pp; }
  void declare(Keys& keys);
};

/// Speculative decoding: a draft proposes `tokens`, and one pass of the model checks them all.
struct Speculation {
  int tokens = 1;
  /// The chance that a draft token is accepted, given that the one before was.
  double acceptance = 0;

  void declare(Keys& keys);
};

struct ServeConfig {
  catalog::ModelShape model;
  /// The model's, from choose_for().
  ModelLayers layers;
  catalog::EngineSpec engine;
  catalog::AttentionSpec attention;
  Precision precision = Precision::bf16;
  /// Whether the job gave it. If not, a quantised checkpoint does.
  bool precision_given = false;
  /// Where they are stored narrower than `precision`.
  std::optional<StoredWeights> weights;
  std::optional<Precision> kv_precision;
  int tp = 1;
  int pp = 1;
  int ep = 1;
  /// Groups of tp ranks in a stage. Each has its own requests and KV cache, and all share the experts.
  int attention_dp = 1;
  int replicas = 1;
  std::optional<PrefillPool> prefill;
  std::optional<Speculation> speculation;
  ServedExperts experts;
  /// `parallel.dp`, which sets `replicas` too.
  std::optional<int> dp;
  std::optional<RequestRouting> routing;
  bool prefix_cache = false;
  RequestSource requests;
  LatencyTarget target;

  std::optional<int> max_batch;
  std::optional<int> max_queue;
  std::optional<int> max_batch_tokens;
  std::optional<std::int64_t> kv_tokens;
  std::vector<int> preferred_batch;
  std::optional<Time> queue_delay;
  std::optional<int> instances;

  /// Whether it is a language model, with a KV cache and continuous batching. Others have a fixed shape.
  [[nodiscard]] bool generates() const { return model.family == catalog::ModelFamily::decoder; }
  [[nodiscard]] int gpus_per_stage() const { return tp * attention_dp; }
  [[nodiscard]] int gpus_per_replica() const { return gpus_per_stage() * pp; }
  /// Of the whole job, with its prefill replicas.
  [[nodiscard]] std::int64_t gpus() const {
    return std::int64_t{replicas} * gpus_per_replica() +
           (prefill ? std::int64_t{prefill->replicas} * prefill->gpus_per_replica() : 0);
  }
  /// The batch's tokens for each decoding sequence.
  [[nodiscard]] int tokens_per_decode() const { return speculation ? speculation->tokens + 1 : 1; }
  /// The job as its `prefill` replicas run it, with their layout and limits in place of its own.
  [[nodiscard]] ServeConfig for_prefill() const;
  /// Whether a dispatcher takes tokens to the GPUs of their experts. Otherwise every rank sees every token.
  [[nodiscard]] bool dispatches_tokens() const { return attention_dp > 1 && ep == gpus_per_stage(); }

  void declare(Keys& keys, const Catalog& catalog);
  /// Throws BadSetting for keys that disagree with each other or with the model.
  void check() const;
  /// Fills in the defaults that depend on the GPU, and lists the layers.
  void choose_for(const GpuSpec& gpu, const Catalog& catalog);
};

/// Of activations, and of all that is not quantised.
Precision unquantised_precision(const ServeConfig& config, const GpuSpec& gpu);

} // namespace rackcast::workload
