#include "models/workload/serving/sizing.h"

#include "models/workload/serving/forward_pass.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::workload {
namespace {

struct RequestLengths {
  int shortest_input = most_request_tokens;
  int longest_input = 0;
  int shortest = 2 * most_request_tokens;
  int longest = 0;
  double inputs_per_output = 0;

  explicit RequestLengths(std::span<const ServedRequest> requests) {
    double outputs = 0;
    for (const ServedRequest& request : requests) {
      shortest_input = std::min(shortest_input, request.input_tokens);
      longest_input = std::max(longest_input, request.input_tokens);
      shortest = std::min(shortest, request.input_tokens + request.output_tokens);
      longest = std::max(longest, request.input_tokens + request.output_tokens);
      inputs_per_output += request.input_tokens;
      outputs += request.output_tokens;
    }
    inputs_per_output /= std::max(outputs, 1.0);
  }
};

/// The stage with room for the fewest sequences of `length` tokens, beside the activations of `largest`.
struct TightestStage {
  double weights = 0;
  double activations = 0;
  CacheLayout cache;
  /// Negative if the rest does not fit.
  double tokens = std::numeric_limits<double>::infinity();

  TightestStage(const ServeConfig& config, const GpuSpec& gpu, const BatchShape& largest, int length) {
    const double copies = config.instances.value_or(1);
    double fewest = tokens;
    for (int stage = 0; stage < config.pp; ++stage) {
      double own_weights = 0;
      double own_activations = 0;
      CacheLayout cached;
      for (const ForwardUnit& unit : forward_pass(config, gpu, stage, largest)) {
        own_weights += copies * unit.repeats * unit.weight_bytes;
        own_activations = std::max(own_activations, copies * unit.activation_bytes);
        cached.add(unit.cache, unit.repeats);
      }
      // A stage that keeps nothing limits the others only when it does not fit.
      cached.full_bytes += cached.token_bytes() > 0 ? 0 : 1;
      const double room = (usable_memory(gpu) - own_weights - own_activations) / cached.token_bytes();
      if (const double sequences = room / cached.room_for(std::max(length, 1), config.engine.kv_block_tokens);
          sequences < fewest) {
        fewest = sequences;
        weights = own_weights;
        activations = own_activations;
        cache = cached;
        tokens = room;
      }
    }
  }

  [[nodiscard]] double kv_tokens(const ServeConfig& config) const {
    return config.kv_tokens ? static_cast<double>(*config.kv_tokens)
                            : std::max(tokens, 0.0) * config.engine.kv_fraction.value_or(0.9);
  }
};

constexpr BatchShape one_token{.tokens = 1, .answers = 1};

/// The least tp at which the weights leave room for the longest request.
std::string suggest_split(ServeConfig config, const GpuSpec& gpu, int longest, bool whole_gpu) {
  if (!whole_gpu && config.generates()) {
    return "use a larger share, or a narrower precision";
  }
  config.kv_tokens.reset();
  while (config.generates() && config.model.heads % (config.tp *= 2) == 0) {
    const TightestStage stage{
        config, gpu, {.tokens = *config.engine.least_batch_tokens, .answers = 1}, longest};
    if (stage.kv_tokens(config) >= stage.cache.room_for(longest, config.engine.kv_block_tokens)) {
      return fmt::format("try tp {}, or a narrower precision", config.tp);
    }
  }
  return config.generates() ? "raise pp, or use a narrower precision or a larger GPU"
                            : "lower max_batch or instances, or use a larger GPU";
}

/// trtllm-bench's rule: the requests that the cache holds, shared among the stages and rounded up.
int automatic_batch(const ServeConfig& config, const TightestStage& stage, const RequestLengths& lengths) {
  const catalog::EngineSpec& engine = config.engine;
  const int shortest =
      engine.kv_policy == catalog::KvPolicy::reserve ? lengths.shortest : lengths.shortest_input;
  const double sequences = stage.kv_tokens(config) / stage.cache.room_for(shortest, engine.kv_block_tokens);
  const auto held = static_cast<int>(std::clamp(sequences, 1.0, 1.0 * *engine.most_batch));
  const int each = ceil_div(held, config.pp);
  return std::min(round_up(each, each < 256 ? 32 : (each < 1024 ? 128 : 256)), *engine.most_batch);
}

std::int64_t batch_tokens(const ServeConfig& config, int max_batch, const RequestLengths& lengths) {
  const catalog::EngineSpec& engine = config.engine;
  const int whole_prompt = engine.chunked_prefill ? 0 : lengths.longest_input;
  if (config.max_batch_tokens && *config.max_batch_tokens < whole_prompt) {
    throw BadSetting(
        "max_batch_tokens",
        fmt::format("a prompt of {} tokens does not fit in an iteration; raise max_batch_tokens, or "
                    "set engine.chunked_prefill",
                    format_count(whole_prompt)));
  }
  // In the steady state, each token that is decoded brings its share of a new prompt.
  const double steady = std::clamp(max_batch * (1 + lengths.inputs_per_output),
                                   1.0 * *engine.least_batch_tokens, 1.0 * *engine.most_batch_tokens);
  return config.max_batch_tokens.value_or(std::max(static_cast<int>(steady), whole_prompt + max_batch));
}

} // namespace

ReplicaSizing size_replica(const ServeConfig& config, const GpuSpec& gpu,
                           std::span<const ServedRequest> requests, const std::string& job, bool whole_gpu) {
  const RequestLengths lengths{requests};
  ReplicaSizing sizing;
  BatchShape largest;
  if (config.generates()) {
    const TightestStage estimate{config, gpu, one_token, lengths.longest};
    sizing.max_batch = config.max_batch.value_or(automatic_batch(config, estimate, lengths));
    sizing.max_batch_tokens = batch_tokens(config, sizing.max_batch, lengths);
    largest = {sizing.max_batch_tokens, std::min<std::int64_t>(sizing.max_batch, sizing.max_batch_tokens)};
  } else {
    sizing.max_batch =
        config.max_batch.value_or(config.preferred_batch.empty() ? *config.engine.most_batch
                                                                 : std::ranges::max(config.preferred_batch));
    const int each = config.model.family == catalog::ModelFamily::resnet ? 1 : lengths.longest_input;
    largest = {std::int64_t{sizing.max_batch} * each, sizing.max_batch};
  }

  const TightestStage stage{config, gpu, largest, lengths.longest};
  sizing.cache = stage.cache;
  sizing.weight_bytes = stage.weights;
  sizing.activation_bytes = stage.activations;
  const int block = config.engine.kv_block_tokens;
  sizing.kv_blocks = config.generates() ? static_cast<std::int64_t>(stage.kv_tokens(config) / block) : 0;
  sizing.kv_bytes = stage.cache.token_bytes() * block * sizing.kv_blocks;
  const std::int64_t held = sizing.kv_blocks * block;
  const std::int64_t needed = config.generates() ? stage.cache.pages_for(lengths.longest, block) * block : 0;
  if (config.kv_tokens && held < needed) {
    throw BadSetting("kv_tokens",
                     fmt::format("the longest request takes {} tokens in whole pages; raise kv_tokens",
                                 format_count(needed)));
  }
  if (held >= needed && stage.tokens >= static_cast<double>(held)) {
    return sizing;
  }
  const std::string cache =
      config.generates()
          ? fmt::format(", and {} of KV cache for {}",
                        format_bytes(stage.cache.token_bytes() * std::max(held, needed)),
                        config.kv_tokens
                            ? "kv_tokens"
                            : fmt::format("its longest request of {} tokens", format_count(lengths.longest)))
          : "";
  const bool limits_to_blame =
      config.generates() &&
      TightestStage{config, gpu, one_token, lengths.longest}.tokens >= static_cast<double>(needed);
  throw CannotFinish(fmt::format(
      "job '{}' does not fit in memory: a GPU that has {} needs {} for weights, {} for activations{}; {}",
      printable(job), format_bytes(usable_memory(gpu)), format_bytes(stage.weights),
      format_bytes(stage.activations), cache,
      limits_to_blame ? fmt::format("lower max_batch_tokens or max_batch, or {}",
                                    config.kv_tokens ? "kv_tokens" : "raise engine.kv_fraction or tp")
                      : suggest_split(config, gpu, lengths.longest, whole_gpu)));
}

ReplicaSizing least_replica(ServeConfig config, const GpuSpec& gpu, std::span<const ServedRequest> requests,
                            const std::string& job) {
  if (config.generates() && !config.kv_tokens) {
    const int longest = RequestLengths{requests}.longest;
    const int block = config.engine.kv_block_tokens;
    // Which stage is the tightest may depend on the activations, which depend on the cache in turn.
    config.kv_tokens = block;
    for (int stage = 0; stage < config.pp; ++stage) {
      CacheLayout cache;
      for (const ForwardUnit& unit : forward_pass(config, gpu, stage, one_token)) {
        cache.add(unit.cache, unit.repeats);
      }
      config.kv_tokens = std::max(*config.kv_tokens, cache.pages_for(longest, block) * block);
    }
  }
  return size_replica(config, gpu, requests, job, true);
}

} // namespace rackcast::workload
