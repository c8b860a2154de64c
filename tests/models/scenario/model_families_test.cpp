#include "tests/support/property.h"
#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

using doctest::Contains;

constexpr double family_hidden = 256;
constexpr double family_tokens = 1024;
constexpr double family_table = 1000 * family_hidden;
/// Of 8 heads of 32, and of a gated MLP of 512.
constexpr double family_attention = 4 * family_hidden * family_hidden;
constexpr double family_mlp = 3 * family_hidden * 512;

std::string family_job(std::string_view kind, std::string_view model, std::string_view keys, int gpus = 1) {
  return fmt::format("cluster: {{node: {{base: dgx-h100, gpus: {0}, nics: {0}}}}}\njobs:\n  - {1}: {{model: "
                     "{{layers: 4, hidden: 256, "
                     "heads: 8, ffn_hidden: 512, vocab: 1000, gated_mlp: true, seq_len: 1024, {2}}}, {3}}}\n",
                     gpus, kind, model, keys);
}

Result family_trained(std::string_view model, std::string_view parallel = "", int gpus = 1) {
  return run(family_job("train", model, fmt::format("global_batch: 2, parallel: {{{}}}", parallel), gpus));
}

/// The parameters that `model` adds to each of the four plain layers.
double added_to_a_layer(std::string_view model) {
  const double plain =
      4 * (family_attention + family_mlp + 2 * family_hidden) + 2 * family_table + family_hidden;
  return (family_trained(model).number("jobs.0.parameters") - plain) / 4;
}

/// Of one sequence's forward pass, which is a third of the work on it.
double family_flops(std::string_view model) {
  const Result result = family_trained(model);
  return result.number("jobs.0.flops_per_gpu_per_s") * result.number("jobs.0.step_time_s") / 2 / 3;
}

TEST_CASE("the catalog's families have the parameters that transformers builds") {
  // Counted on the meta device with transformers 5.27, from each model's config.json, without vision towers.
  for (const auto& [name, parameters] : {std::pair{"Qwen/Qwen3-0.6B", 596'049'920.0},
                                         {"Qwen/Qwen3-32B", 32'762'123'264},
                                         {"qwen3-30b-a3b", 30'532'122'624},
                                         {"qwen3-235b-a22b", 235'093'634'560},
                                         {"qwen3-coder-480b-a35b", 480'154'875'392},
                                         {"qwen3.5-27b", 26'895'998'464},
                                         {"qwen3.5-122b-a10b", 122'111'526'912},
                                         {"qwen3.5-397b-a17b", 396'346'350'336},
                                         {"gpt-oss-20b", 20'914'757'184},
                                         {"openai/gpt-oss-120b", 116'829'156'672},
                                         {"llama4-scout", 107'769'861'120},
                                         {"llama4-maverick", 400'711'848'960},
                                         {"gemma4-26b-a4b", 25'233'141'760},
                                         {"gemma4-31b", 30'697'345'280},
                                         {"mixtral-8x22b", 140'620'634'112},
                                         {"deepseek-v3.2", 671'877'929'216},
                                         {"kimi-k2", 1'026'408'209'408},
                                         {"glm-5", 743'911'199'232},
                                         {"minimax-m2", 228'689'748'992},
                                         {"nemotron-h-56b", 56'324'350'464},
                                         {"nemotron3-nano", 31'577'937'344},
                                         {"nemotron3-super", 120'668'687'360},
                                         {"nemotron3-ultra", 549'308'968'960}}) {
    const Result result = run(fmt::format("cluster: {{node: {{base: dgx-h100, gpus: 1, nics: 1}}}}\n"
                                          "jobs: [train: {{model: {}, seq_len: 16, check_memory: false}}]",
                                          name));
    const std::string described = name;
    INFO(described);
    // A few vectors, such as a router's bias, are left out.
    CHECK(result.number("jobs.0.parameters") == near(parameters, 2e-5));
  }
}

TEST_CASE("each option of a layer adds the parameters worked out by hand") {
  const double h = family_hidden;
  CHECK(added_to_a_layer("post_norms: true") == 2 * h);
  CHECK(added_to_a_layer("parallel_block: true") == -h);
  CHECK(added_to_a_layer("attention_sinks: true") == 8);
  CHECK(added_to_a_layer("attention_gate: head") == h * 8);
  CHECK(added_to_a_layer("attention_gate: element") == h * h);
  CHECK(added_to_a_layer("keys_as_values: true") == -h * h);
  CHECK(added_to_a_layer("qk_norm_across_heads: true") == 2 * h);
  CHECK(added_to_a_layer("sliding_window: 64, sliding_window_every: 2, sliding: {kv_heads: 2}") ==
        -h * 2 * 6 * 32 / 2);
  // Queries, one key, the heads' weights, and the key's LayerNorm; in one layer of two.
  CHECK(added_to_a_layer("indexer: {top_k: 64, heads: 4, head_dim: 16}, mixers: [sparse, sparse_shared]") ==
        (h * (64 + 16 + 4) + 2 * 16) / 2);
  // In every second layer, a router and four experts between two projections replace the MLP.
  CHECK(added_to_a_layer("experts: 4, moe_layer_every: 2, expert_latent: 64") ==
        (h * 4 + 2 * h * 64 + 4 * 3 * 64 * 512 - family_mlp) / 2);

  // Four heads of 16: queries, keys and values are 64 wide each, and the convolution spans four tokens.
  const auto mixer = [](std::string_view kind) {
    return family_attention + added_to_a_layer(fmt::format(
                                  "mixers: [{}], recurrent: {{heads: 4, key_dim: 16, value_dim: 16}}", kind));
  };
  const double through = h * 3 * 64 + 64 * h;
  CHECK(mixer("lightning") == through + h * 64 + 64);
  CHECK(mixer("gated_delta") == through + h * (64 + 2 * 4) + 4 * 192 + 2 * 4 + 16);
  CHECK(mixer("kda") == through + h * 4 + 2 * (h * 16 + 16 * 64) + 4 * 192 + 64 + 4 + 16);
  CHECK(mixer("mamba2") == through + h * (64 + 4) + 5 * 192 + 3 * 4 + 64);
}

TEST_CASE("a model's FLOPs count the keys within its reach") {
  const double n = family_tokens;
  const double products = 2 * n * (4 * (family_attention + family_mlp) + family_table);
  const auto scores = [n](double keys) { return 4 * n * keys * family_hidden; };
  CHECK(family_flops("") == near(products + 4 * scores(n)));
  CHECK(family_flops("sliding_window: 128, sliding_window_every: 2") ==
        near(products + 2 * scores(n) + 2 * scores(128)));
  CHECK(family_flops("attention_chunk: 256") == near(products + 4 * scores(256)));
  // An indexer of 4 heads of 16 scores every key going forward, and the chosen ones going back.
  const double indexer = 2 * n * family_hidden * (64 + 16 + 4) + 2 * n * 64 * (n + 2 * 128) / 3;
  CHECK(family_flops("indexer: {top_k: 128, heads: 4, head_dim: 16}") ==
        near(products + 4 * (scores(128) + indexer)));
  CHECK(family_flops("sliding_window: 4096") == near(products + 4 * scores(n)));
  CHECK(family_flops("hybrid_pattern: '*-'") ==
        near(2 * n * (2 * (family_attention + family_mlp) + family_table) + 2 * scores(n)));
}

TEST_CASE("multi-token prediction adds a layer, a projection and a pass through the output layer") {
  const double layer = family_attention + family_mlp;
  const double projection = 2 * family_hidden * family_hidden;
  const double module = 2 * family_tokens * (layer + projection + family_table) +
                        4 * family_tokens * family_tokens * family_hidden;
  CHECK(family_flops("mtp_layers: 2") - family_flops("") == near(2 * module));
  CHECK(added_to_a_layer("mtp_layers: 2") == 0);

  const auto weights = [](std::string_view model, int stages) {
    return family_trained(model, fmt::format("pp: {}", stages), stages)
               .number("jobs.0.memory.weights_bytes") /
           2;
  };
  // The layer's two norms, two before the projection, and one before the output layer.
  const double own = layer + projection + 5 * family_hidden;
  CHECK(weights("mtp_layers: 2", 1) - weights("", 1) == 2 * own);
  // The last stage also gets one copy of the embedding.
  CHECK(weights("mtp_layers: 2", 2) ==
        2 * (layer + 2 * family_hidden) + family_hidden + 2 * family_table + 2 * own);
}

TEST_CASE("a parallel block halves the layers' tensor-parallel traffic") {
  const auto exposed = [](std::string_view model) {
    return run(family_job("train", model, "global_batch: 1, parallel: {tp: 2, sequence_parallel: false}", 2),
               {{"jobs.0.train.model.layers", "256"}})
        .number("jobs.0.exposed_communication_s.tensor");
  };
  CHECK(exposed("parallel_block: true") / exposed("") == near(0.5, 0.1));
}

TEST_CASE("context parallelism splits the heads of a window or a state, or is refused") {
  const auto step = [](std::string_view model, std::string_view exchange) {
    return family_trained(model, fmt::format("cp: 2, context_exchange: {}", exchange), 2)
        .number("jobs.0.step_time_s");
  };
  for (const char* model :
       {"sliding_window: 64", "attention_chunk: 64", "mixers: [mamba2], recurrent: {heads: 4}"}) {
    CHECK(step(model, "ring") == step(model, "all_to_all"));
  }
  CHECK(step("", "ring") != step("", "all_to_all"));
  const std::string three_heads = "mixers: [kda], recurrent: {heads: 3}";
  CHECK(message_of([&] { family_trained(three_heads, "cp: 2", 2); }) ==
        Contains("a rank's 3 do not divide among cp 2"));
  CHECK(message_of([&] { family_trained(three_heads, "tp: 2", 2); }) == Contains("do not divide among tp 2"));
}

Result family_served(std::string_view model, std::string_view keys) {
  return run(family_job("serve", model, keys));
}

TEST_CASE("a request holds a window's pages or a state, and not its whole length") {
  // A token takes 2 x 256 x 2 bytes in a layer with attention. The request's 3,200 tokens are 100 pages
  // of 32.
  const auto bytes_held = [](std::string_view model) {
    const Result result = family_served(
        model, "engine: {window_pool: auto}, requests: {count: 1, input_tokens: 3190, output_tokens: 10}");
    return result.number("jobs.0.kv_cache.peak_fraction") * result.number("jobs.0.memory.kv_cache_bytes");
  };
  constexpr double page = 32 * 1024;
  CHECK(bytes_held("") == near(4 * 100 * page));
  // A window of three pages may straddle four.
  CHECK(bytes_held("sliding_window: 96") == near(4 * 4 * page));
  CHECK(bytes_held("attention_chunk: 96, mixers: [chunked, full]") == near(2 * (4 + 100) * page));
  // Sparse attention keeps every key, and its indexer's in 8 bits with a scale.
  CHECK(bytes_held("indexer: {top_k: 96, head_dim: 128}") == near(4 * 3200 * (1024 + 132)));
  // Three layers have 8 states of 128 x 128 in FP32.
  CHECK(bytes_held("mixers: [lightning, lightning, lightning, full], recurrent: {heads: 8}") ==
        near(100 * page + 3 * 8 * 128 * 128 * 4));
}

TEST_CASE("decoding takes no longer past a window, or with a state") {
  const auto growth = [](std::string_view model) {
    const auto per_token = [model](int prompt) {
      const std::string keys =
          fmt::format("requests: {{count: 1, input_tokens: {}, output_tokens: 3}}", prompt);
      return run(family_job("serve", model, keys), {{"overheads", "false"}}).number("jobs.0.per_token_s.p50");
    };
    return per_token(200'000) / per_token(2000);
  };
  CHECK(growth("sliding_window: 512") == near(1, 1e-3));
  CHECK(growth("mixers: [gated_delta], recurrent: {heads: 8}") == near(1, 1e-3));
  // The indexer reads an eighth of the bytes that dense attention would.
  const double sparse = growth("indexer: {top_k: 512, heads: 8}");
  CHECK(sparse > 1.01);
  CHECK(growth("") > sparse);
}

TEST_CASE("every request is answered within the cache, whatever the layers keep") {
  for_all(30, [](Dice& dice) {
    const std::array models{"sliding_window: 20", "sliding_window: 20, sliding_window_every: 3",
                            "attention_chunk: 24",
                            "mixers: [kda, full], recurrent: {heads: 2, key_dim: 8, value_dim: 8}",
                            "hybrid_pattern: 'M*--', recurrent: {heads: 2, key_dim: 8, value_dim: 8}"};
    const std::string keys =
        fmt::format("engine: {{kv_policy: preempt, kv_block_tokens: {}}}, kv_tokens: {}, "
                    "requests: {{count: 8, input_tokens: 30, output_tokens: 50}}",
                    dice.between(1, 16), dice.between(128, 300));
    const Result result = family_served(models[dice.turn() % models.size()], keys);
    CHECK(result.number("jobs.0.output_tokens") == 8 * 50);
    CHECK(result.number("jobs.0.kv_cache.peak_fraction") <= 1);
  });
}

TEST_CASE("a job says what it leaves out of a checkpoint") {
  const std::string one = "requests: {count: 1, input_tokens: 8, output_tokens: 2}";
  CHECK(warnings_of(family_served("quantization: hqq", one)) ==
        Contains("quantised with hqq, which is not known"));
  CHECK_FALSE(warnings_of(family_served("quantization: fp8", "precision: fp8, " + one)) ==
              Contains("quantised"));
  CHECK(warnings_of(family_trained("left_out: [vision tower]")) ==
        Contains("without the memory and time of its vision tower"));
}

TEST_CASE("keys of a model that disagree, or that nothing would use, are refused") {
  for (const auto& [model, why] :
       {std::pair{"mixers: [sliding]", "give 'sliding_window'"},
        {"sliding_window: 8, mixers: [full]", "name them in 'mixers'"},
        {"recurrent: {heads: 4}", "name them in 'mixers'"},
        {"sliding_window_every: 2", "needs a sliding_window"},
        {"hybrid_pattern: M-X", "a layer's letter is"},
        {"feed_forwards: [experts]", "give their number"},
        {"mixers: [none], feed_forwards: [none]", "neither a mixer"},
        {"indexer: {top_k: 8}, mixers: [sparse_shared]", "put a sparse layer first"},
        {"experts: 8, router_groups: 3, router_group_top_k: 1", "equal groups"},
        {"experts: 8, router_groups: 8, router_group_top_k: 1", "fewer than top_k"},
        {"experts: 8, parallel_block: true", "beside a dense MLP"},
        {"family: encoder, mtp_layers: 1", "an encoder has"}}) {
    CHECK(message_of([keys = model] { family_trained(keys); }) == Contains(why));
  }
}

} // namespace
} // namespace rackcast::scenario
