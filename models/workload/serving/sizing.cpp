#include "models/workload/serving/sizing.h"

#include "models/workload/serving/engine_memory.h"
#include "models/workload/serving/forward_pass.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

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

/// A full pass of a language model. Each sequence also has its draft's tokens checked.
BatchShape fullest_pass(const ServeConfig& config, std::int64_t tokens, std::int64_t sequences) {
  return {.tokens = tokens,
          .answers = std::min(sequences * config.tokens_per_decode(), tokens),
          .drafted = config.speculation ? std::min(sequences, tokens) : 0};
}

/// What a GPU of one stage holds, with the activations of `largest`.
struct StageMemory {
  GpuContents contents;
  CacheLayout cache;

  StageMemory() = default;
  StageMemory(const ServeConfig& config, const GpuSpec& gpu, int stage, const BatchShape& largest) {
    const double copies = config.instances.value_or(1);
    for (const ForwardUnit& unit : forward_pass(config, gpu, stage, largest)) {
      contents.weights += copies * unit.repeats * unit.weight_bytes;
      contents.activations = std::max(contents.activations, copies * unit.activation_bytes);
      cache.add(unit.cache, unit.repeats);
    }
    if (config.generates() && stage == config.pp - 1 && config.engine.logit_bytes > 0) {
      // Every rank samples from the whole vocabulary, while it still holds the last layer's output.
      const double output =
          element_bytes(unquantised_precision(config, gpu)) * largest.tokens * config.model.hidden;
      // The sampler is profiled with one row for each sequence, even with a draft.
      const double sampled = config.speculation ? largest.drafted : largest.answers;
      contents.activations =
          std::max(contents.activations, output + config.engine.logit_bytes * sampled * config.model.vocab);
    }
    contents.communicators = communicator_bytes(config, gpu);
    cache.divide(config.engine.window_pool, config.engine.state_pool);
  }
};

/// The stage with room for the fewest sequences of `length` tokens, beside the activations of `largest`.
struct TightestStage : StageMemory {
  double fraction = 0;
  /// The tokens that all of the GPU's spare memory would hold. Negative if the rest does not fit.
  double spare_tokens = 0;
  /// Those that the engine makes room for, or that the job asks for.
  double kv_tokens = 0;

  TightestStage(const ServeConfig& config, const GpuSpec& gpu, const BatchShape& largest, int length)
      : fraction(kv_fraction(config, gpu, largest.tokens)) {
    double fewest = std::numeric_limits<double>::infinity();
    for (int index = 0; index < config.pp; ++index) {
      StageMemory stage{config, gpu, index, largest};
      // A stage that keeps nothing limits the others only when it does not fit.
      stage.cache.full_bytes += stage.cache.token_bytes() > 0 ? 0 : 1;
      const double spare = (usable_memory(gpu) - stage.contents.bytes()) / stage.cache.token_bytes();
      const double budget =
          kv_cache_budget(config, gpu, stage.contents, fraction) / stage.cache.token_bytes();
      const double sequences = (config.kv_tokens ? spare : budget) /
                               stage.cache.room_for(std::max(length, 1), config.engine.kv_block_tokens);
      if (sequences < fewest) {
        fewest = sequences;
        contents = stage.contents;
        cache = stage.cache;
        spare_tokens = spare;
        kv_tokens = config.kv_tokens ? static_cast<double>(*config.kv_tokens) : std::max(budget, 0.0);
      }
    }
  }
};

constexpr BatchShape one_token{.tokens = 1, .answers = 1};

/// Whether the engine's own cache has room for the longest request.
bool holds_longest(ServeConfig config, const GpuSpec& gpu, const BatchShape& largest, int longest) {
  config.kv_tokens.reset();
  const int block = config.engine.kv_block_tokens;
  const TightestStage stage{config, gpu, largest, longest};
  return stage.kv_tokens >= static_cast<double>(stage.cache.pages_for(longest, block) * block);
}

/// The least split at which the weights leave room for the longest request.
std::string suggest_split(const ServeConfig& config, const GpuSpec& gpu, const BatchShape& largest,
                          int longest, bool whole_gpu) {
  if (!config.generates()) {
    return "lower max_batch or instances, or use a larger GPU";
  }
  if (!whole_gpu) {
    return "use a larger share, or a narrower precision";
  }
  // With data-parallel attention, it is the experts that more GPUs would divide.
  for (ServeConfig wider = config;
       config.dispatches_tokens() && config.model.experts % (wider.ep *= 2) == 0;) {
    wider.attention_dp *= 2;
    if (holds_longest(wider, gpu, largest, longest)) {
      return fmt::format("try attention_dp {} with ep {}, or a narrower precision", wider.attention_dp,
                         wider.ep);
    }
  }
  for (ServeConfig wider = config; config.model.heads % (wider.tp *= 2) == 0;) {
    if (holds_longest(wider, gpu, largest, longest)) {
      return fmt::format("try tp {}, or a narrower precision", wider.tp);
    }
  }
  return "raise pp, or use a narrower precision or a larger GPU";
}

std::string memory_needs(const ServeConfig& config, const GpuSpec& gpu, const TightestStage& stage) {
  const bool withheld =
      config.generates() && !config.kv_tokens && config.engine.kv_fraction_of != catalog::FractionOf::free;
  const double communicators = stage.contents.communicators;
  return fmt::format("a GPU that has {}{} needs {} for weights, {} for activations{}",
                     format_bytes(usable_memory(gpu)),
                     withheld ? fmt::format(", at a kv_fraction of {:.3g},", stage.fraction) : "",
                     format_bytes(stage.contents.weights), format_bytes(stage.contents.activations),
                     communicators > 0 ? fmt::format(", {} for NCCL", format_bytes(communicators)) : "");
}

/// trtllm-bench's rule: the requests that the cache holds, shared among the stages and rounded up. The other
/// engines' limit does not depend on the cache, but a pipeline's requests are still shared among its stages.
int automatic_batch(const ServeConfig& config, const TightestStage& stage, const RequestLengths& lengths) {
  const catalog::EngineSpec& engine = config.engine;
  if (engine.kv_fraction_of != catalog::FractionOf::free && config.pp == 1) {
    return *engine.most_batch;
  }
  const int shortest =
      engine.kv_policy == catalog::KvPolicy::reserve ? lengths.shortest : lengths.shortest_input;
  const double sequences = stage.kv_tokens / stage.cache.room_for(shortest, engine.kv_block_tokens);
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
  return config.max_batch_tokens.value_or(
      std::max(static_cast<int>(steady), whole_prompt + max_batch * config.tokens_per_decode()));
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
    largest = fullest_pass(config, sizing.max_batch_tokens, sizing.max_batch);
  } else {
    sizing.max_batch =
        config.max_batch.value_or(config.preferred_batch.empty() ? *config.engine.most_batch
                                                                 : std::ranges::max(config.preferred_batch));
    const int each = config.model.family == catalog::ModelFamily::resnet ? 1 : lengths.longest_input;
    largest = {std::int64_t{sizing.max_batch} * each, sizing.max_batch};
  }

  const TightestStage stage{config, gpu, largest, lengths.longest};
  sizing.cache = stage.cache;
  sizing.weight_bytes = stage.contents.weights;
  sizing.activation_bytes = stage.contents.activations;
  sizing.communicator_bytes = stage.contents.communicators;
  const int block = config.engine.kv_block_tokens;
  sizing.kv_blocks = config.generates() ? static_cast<std::int64_t>(stage.kv_tokens / block) : 0;
  sizing.kv_bytes = stage.cache.token_bytes() * block * sizing.kv_blocks;
  const std::int64_t held = sizing.kv_blocks * block;
  const std::int64_t needed = config.generates() ? stage.cache.pages_for(lengths.longest, block) * block : 0;
  if (config.kv_tokens && held < needed) {
    throw BadSetting("kv_tokens",
                     fmt::format("the longest request takes {} tokens in whole pages; raise kv_tokens",
                                 format_count(needed)));
  }
  if (held >= needed && stage.spare_tokens >= static_cast<double>(held)) {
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
      TightestStage{config, gpu, one_token, lengths.longest}.spare_tokens >= static_cast<double>(needed);
  throw CannotFinish(fmt::format(
      "job '{}' does not fit in memory: {}{}; {}", printable(job), memory_needs(config, gpu, stage), cache,
      limits_to_blame ? fmt::format("lower max_batch_tokens or max_batch, or {}",
                                    config.kv_tokens ? "kv_tokens" : "raise engine.kv_fraction or tp")
                      : suggest_split(config, gpu, largest, lengths.longest, whole_gpu)));
}

ReplicaSizing least_replica(ServeConfig config, const GpuSpec& gpu, std::span<const ServedRequest> requests,
                            const std::string& job) {
  if (config.generates() && !config.kv_tokens) {
    const int longest = RequestLengths{requests}.longest;
    const int block = config.engine.kv_block_tokens;
    // Which stage is the tightest may depend on the activations, which depend on the cache in turn.
    config.kv_tokens = block;
    for (int stage = 0; stage < config.pp; ++stage) {
      const CacheLayout cache = StageMemory{config, gpu, stage, one_token}.cache;
      config.kv_tokens = std::max(*config.kv_tokens, cache.pages_for(longest, block) * block);
    }
  }
  return size_replica(config, gpu, requests, job, true);
}

} // namespace rackcast::workload
