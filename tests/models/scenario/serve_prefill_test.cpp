#include "tests/support/property.h"
#include "tests/support/services.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace rackcast::scenario {
namespace {

/// Keys and values of 8 heads of 128 in 4 layers, two bytes each, for a prompt of 1,000 tokens.
constexpr double prompt_cache_bytes = 1000 * 2 * 8 * 128 * 4 * 2;
/// Its time on a link of 8 Gb/s.
constexpr double prompt_wire_s = prompt_cache_bytes / 1e9;

/// Every GPU has a link of its own. The job's own replicas come first.
std::string split_service(const std::string& keys, int count = 1) {
  return bare(
      8, "8Gb/s",
      fmt::format("\n  - serve: {{model: {{base: llama3-8b, layers: 4}}, kv_precision: bf16, {}, requests: "
                  "{{count: {}, input_tokens: 1000, output_tokens: 5}}}}",
                  keys, count));
}

TEST_CASE("a KV cache crosses the link at its rate, before the first token") {
  const Result apart = run(split_service("prefill: {}"));
  CHECK(served(apart, "kv_transfer.bytes") == prompt_cache_bytes);
  CHECK(apart.number("network.delivered_bytes") == near(prompt_cache_bytes));
  CHECK(served(apart, "kv_transfer.time_s.max") == near(prompt_wire_s));
  const Result together = run(split_service("replicas: 1"));
  CHECK(served(apart, "first_token_s.max") == near(served(together, "first_token_s.max") + prompt_wire_s));
  CHECK(served(apart, "per_token_s.max") == near(served(together, "per_token_s.max")));
  CHECK(served(apart, "gpus") == 2);
  CHECK(served(apart, "prefill.batches") == 1);
  CHECK(served(apart, "batches") == 4);
  CHECK(served(apart, "prefill.busy_fraction") ==
        near(served(together, "first_token_s.max") / served(apart, "time_s")));
}

TEST_CASE("transfers share their links, and feel faults") {
  const auto seconds = [](const std::string& yaml) { return served(run(yaml), "kv_transfer.time_s.max"); };
  CHECK(seconds(split_service("prefill: {replicas: 2}", 2)) == near(2 * prompt_wire_s));
  CHECK(seconds(split_service("replicas: 2, prefill: {replicas: 2}", 2)) == near(prompt_wire_s));
  CHECK(seconds(split_service("prefill: {}") + "  - flows: [{from: 2, to: 0, size: 1GB}]\n") ==
        near(2 * prompt_wire_s));
  CHECK(seconds(split_service("prefill: {}") + "faults: [{link: nic1, capacity: 0.25}]\n") ==
        near(4 * prompt_wire_s));
}

TEST_CASE("ranks are paired by the heads and layers that they hold") {
  const auto with = [](const std::string& prefill, const std::string& decode, const std::string& model = "") {
    Settings settings;
    if (!model.empty()) {
      settings.emplace_back("jobs.0.serve.model", model);
    }
    return run(split_service(fmt::format("prefill: {{parallel: {{{}}}}}, parallel: {{{}}}", prefill, decode)),
               settings);
  };
  // The pool with fewer GPUs has the busiest links.
  for (const auto& [prefill, decode, links] : {std::tuple{"tp: 4", "tp: 4", 4},
                                               {"tp: 4", "tp: 2", 2},
                                               {"tp: 2", "pp: 4", 2},
                                               {"tp: 2, pp: 2", "tp: 4", 4},
                                               {"tp: 1", "tp: 4", 1}}) {
    const Result result = with(prefill, decode);
    CHECK(served(result, "kv_transfer.bytes") == prompt_cache_bytes);
    CHECK(served(result, "kv_transfer.time_s.max") == near(prompt_wire_s / links));
  }
  // Four ranks keep two KV heads twice over.
  const std::string two_heads = "{base: llama3-8b, layers: 4, kv_heads: 2}";
  CHECK(served(with("tp: 4", "tp: 1", two_heads), "kv_transfer.bytes") == prompt_cache_bytes / 4);
  CHECK(served(with("tp: 1", "tp: 4", two_heads), "kv_transfer.bytes") == prompt_cache_bytes / 2);
  // Each rank keeps the whole latent of 512 and position of 64.
  const std::string latent = "{base: deepseek-v3, layers: 4}";
  CHECK(served(with("tp: 4", "tp: 2", latent), "kv_transfer.bytes") == 2 * 1000 * 576 * 4 * 2);
  CHECK(served(with("tp: 4", "attention_dp: 4, ep: 4", latent), "kv_transfer.bytes") == 1000 * 576 * 4 * 2);
  CHECK(served(with("tp: 1", "tp: 1", "{base: llama3-8b, layers: 4, sliding_window: 100}"),
               "kv_transfer.bytes") == prompt_cache_bytes / 10);
}

TEST_CASE("a full pool of decoding replicas holds up the prompts") {
  // Each side has room for one request, so prompts begin one at a time, as the last one's transfer ends.
  const double alone = served(run(split_service("prefill: {}")), "time_s");
  const double prompt = served(run(split_service("replicas: 1")), "first_token_s.max");
  const Result result = run(split_service("prefill: {}, kv_tokens: 1024", 4));
  const double decoding = alone - prompt - prompt_wire_s;
  CHECK(served(result, "prefill.batches") == 4);
  CHECK(served(result, "time_s") == near(alone + 3 * (prompt_wire_s + std::max(prompt, decoding))));
}

TEST_CASE("cost and energy count the replicas that prefill") {
  // With answers of one token, the job's own replica runs no pass at all.
  const std::string yaml = ideal_service("requests: {count: 200, input_tokens: 1000, output_tokens: 1}") +
                           "operations: {duration: 1h, failures: none}\n";
  const Result alone = run(yaml);
  const Result apart = run(yaml, {{"jobs.0.serve.prefill.replicas", "1"}});
  const auto added_watts = [](const Result& result) {
    return result.number("operations.power.running_w") - result.number("operations.power.idle_w");
  };
  CHECK(added_watts(alone) > 0);
  CHECK(added_watts(apart) == near(added_watts(alone), 0.05));
  CHECK(served(apart, "cost_per_million_tokens") == near(2 * served(alone, "cost_per_million_tokens"), 0.1));
}

TEST_CASE("a service whose decoding replicas fall behind says so") {
  const std::string yaml = split_service("prefill: {}, max_batch: 1");
  const Result result =
      run(yaml, {{"jobs.0.serve.requests", fmt::format("{{count: 100, rate: {}, arrivals: even, "
                                                       "input_tokens: 1000, output_tokens: 5}}",
                                                       1.5 / prompt_wire_s)}});
  CHECK(served(result, "overloaded") == 1);
}

TEST_CASE("passes beside transfers keep their shortcut, and agree with running every kernel") {
  for_all(8, [](Dice& dice) {
    const std::string yaml = small_service(
        fmt::format(
            "parallel: {{tp: {}}}, prefill: {{parallel: {{tp: {}}}}}, max_batch_tokens: 2000, requests: "
            "{{count: 12, input_tokens: {{min: 500, max: 2000}}, output_tokens: 6}}",
            2 << dice.below(2), 1 << dice.below(3)),
        dice.one_of("cluster: {node: dgx-h100}|cluster: {node: pcie-l40s}|cluster: {node: {base: dgx-a100, "
                    "gpus: 4, nics: 4}, nodes: 2}"));
    INFO(yaml);
    const Result quick = run(yaml);
    const Result exact = simulate(scenario_of(yaml), {.exact = true});
    for (const char* path : {"time_s", "first_token_s.mean", "latency_s.mean"}) {
      CHECK(served(quick, path) == near(served(exact, path), 0.02));
    }
    CHECK(quick.number("engine.events") < exact.number("engine.events") / 3);
  });
}

TEST_CASE("passes run on the links where transfers load those heavily") {
  // Cached prompts take little work, but all of their KV caches cross PCIe, as the all-reduces do.
  const std::string yaml = small_service("parallel: {tp: 4}, prefill: {parallel: {tp: 4}}, prefix_cache: "
                                         "true, requests: {count: 40, concurrency: 8, "
                                         "input_tokens: 4000, shared_prefix: 3900, output_tokens: 10}",
                                         "overheads: false\ncluster: {node: pcie-l40s}");
  const Result quick = run(yaml);
  const Result exact = simulate(scenario_of(yaml), {.exact = true});
  CHECK(served(quick, "time_s") == near(served(exact, "time_s"), 0.02));
  CHECK(served(quick, "first_token_s.mean") == near(served(exact, "first_token_s.mean"), 0.02));
  CHECK(quick.number("engine.events") > exact.number("engine.events") / 10);
}

} // namespace
} // namespace rackcast::scenario
