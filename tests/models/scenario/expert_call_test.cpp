#include "tests/support/back_ends.h"
#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

using doctest::Contains;

/// Two nodes of two GPUs with two experts each. A rank has 10 MB of tokens, each of which picks two experts.
/// So a token needs a given rank 13 times in 28, and a given node 22 times.
constexpr std::string_view two_by_two = R"(
overheads: false
cluster:
  node: {base: dgx-h100, gpus: 2, nics: 2}
  nodes: 2
  fabric: {topology: single-switch, link_latency: 0s, link_rate: 50GB/s}
jobs:
  - collective: {experts: {dispatcher: deepep, tokens: 1000, hidden: 5000, count: 8, top_k: 2}}
)";
constexpr double per_rank = 13.0 / 28;
constexpr double per_node = 22.0 / 28;

std::pair<std::string, std::string> experts_key(std::string_view key, std::string value) {
  return {fmt::format("jobs.0.collective.experts.{}", key), std::move(value)};
}

double exchange_seconds(const Settings& settings) {
  return run(two_by_two, settings).number("jobs.0.time_s");
}

TEST_CASE("a token crosses the fabric once for each node, or once for each expert, on every back end") {
  std::vector<std::string> networks = fluid_back_ends();
  networks.emplace_back("packet");
  for (const std::string& network : networks) {
    for (const char* const direction : {"dispatch", "combine"}) {
      CAPTURE(network);
      const auto seconds_by = [&](const char* dispatcher) {
        return exchange_seconds({{"network", network},
                                 experts_key("direction", direction),
                                 experts_key("dispatcher", dispatcher)});
      };
      const double tolerance = network == "packet" ? 0.03 : 1e-4;
      CHECK(seconds_by("deepep") == near(per_node * 10e6 / 50e9, tolerance));
      CHECK(seconds_by("hybridep") == near(per_node * 10e6 / 50e9, tolerance));
      // One of its two picks is in the other node, on average.
      CHECK(seconds_by("deepep-low-latency") == near(10e6 / 50e9, tolerance));
      CHECK(seconds_by("all_to_all") == near(10e6 / 50e9, tolerance));
    }
  }
}

TEST_CASE("the slower of the two hops sets the time") {
  // A GPU hands its neighbour the copies of its own tokens and of those that it has from the other node.
  CHECK(exchange_seconds({{"cluster.node.gpu", "{base: h100-sxm5, nvlink_bandwidth: 20GB/s}"}}) ==
        near(2 * per_rank * 10e6 / 20e9));
}

TEST_CASE("FP8 and node-limited routing each thin the traffic") {
  CHECK(exchange_seconds({experts_key("fp8", "true")}) == near(per_node * 1000 * (5000 + 40 * 4) / 50e9));
  CHECK(exchange_seconds({experts_key("router_groups", "2"), experts_key("router_group_top_k", "1")}) ==
        near(0.5 * 10e6 / 50e9));
}

TEST_CASE("a slow link slows an exchange, and the busiest rank sets the time of an uneven one") {
  CHECK(exchange_seconds({{"cluster.fabric.link_rate", "10GB/s"}}) == near(per_node * 10e6 / 10e9));
  // Rank 0 gets half of the picks of each of the two remote ranks.
  for (const char* const dispatcher : {"all_to_all", "deepep-low-latency"}) {
    CHECK(exchange_seconds({experts_key("dispatcher", dispatcher), experts_key("loads", "[3, 1, 1, 1]")}) ==
          near(2 * 10e6 / 50e9));
  }
}

TEST_CASE("with few SMs, the time is that of their copies and the fixed costs") {
  const auto seconds = [](std::string_view library_keys, Settings settings = {}) {
    settings.insert(
        settings.end(),
        {{"overheads", "true"},
         {"cluster.nodes", "1"},
         {"cluster.node.gpus", "4"},
         experts_key("sms", "2"),
         experts_key("dispatcher", fmt::format("{{route: forwarded, launch: 100us, notify: 200us, "
                                               "sm_rate: 10GB/s, copy_latency: 1us, {}}}",
                                               library_keys))});
    return exchange_seconds(settings);
  };
  // Each copy takes 1 us for its 10 kB and 1 us more. NVLink's latency is within the tolerance.
  const double copying = 4 * per_rank * 1000 * 2e-6 / 2;
  CHECK(seconds("") == near(300e-6 + copying, 0.002));
  CHECK(seconds("", {experts_key("kernel_only", "true")}) == near(100e-6 + copying, 0.002));
  CHECK(seconds("combine_share: 0.5", {experts_key("direction", "combine")}) ==
        near(300e-6 + 2 * copying, 0.002));
  // Eight probabilities of four bytes.
  CHECK(seconds("dense_probabilities: true") - seconds("") ==
        near(4 * per_rank * 1000 * 32 / 10e9 / 2, 0.01));
  // Staging reads each distinct token, and writes it once, or else once for each of its experts.
  const Settings memory{{"cluster.node.gpu",
                         "{base: h100-sxm5, memory_bandwidth: 1000GB/s, tuning: {memory_efficiency: 0.8}}"}};
  CHECK(seconds("staged: true", memory) - seconds("", memory) == near(2 * 4 * per_rank * 10e6 / 800e9, 1e-4));
  CHECK(seconds("staged: true, sorts_by_expert: true", memory) - seconds("", memory) ==
        near((4 * per_rank + 2) * 10e6 / 800e9, 1e-4));
}

TEST_CASE("an exchange reports the copies and the bandwidth that DeepEP's benchmarks count") {
  const Result result = run(two_by_two);
  CHECK(result.number("jobs.0.experts.ranks_per_token") == near(4 * per_rank));
  CHECK(result.number("jobs.0.experts.domains_per_token") == near(2 * per_node));
  // The copy for the sender's own node counts too, so this is twice the NIC's rate.
  CHECK(result.number("jobs.0.experts.bandwidth_bytes_per_s") == near(100e9));
  CHECK(run(two_by_two, {experts_key("bandwidth_of", "per_expert")})
            .number("jobs.0.experts.bandwidth_bytes_per_s") == near(2 / per_node * 50e9));
}

/// Tensor parallelism inside leaves each expert group two GPUs of a node.
constexpr std::string_view strided_experts = R"(
cluster: {node: {base: dgx-h100, gpus: 4, nics: 4}, nodes: 4}
jobs:
  - train:
      model: {layers: 2, hidden: 8192, heads: 16, vocab: 8000, seq_len: 8192, experts: 16, top_k: 4, expert_ffn_hidden: 2048}
      global_batch: 24
      expert_imbalance: 1.5
      parallel: {tp: 2, ep: 4, expert_tp: 2}
      experts: {dispatcher: deepep}
)";

TEST_CASE("the shortcuts keep the step time of a job with each dispatcher") {
  for (const char* const dispatcher : {"deepep", "deepep-low-latency", "hybridep"}) {
    const Scenario scenario = scenario_of(strided_experts, {{"jobs.0.train.experts.dispatcher", dispatcher}});
    CHECK(simulate(scenario).number("jobs.0.step_time_s") ==
          near(simulate(scenario, {.exact = true}).number("jobs.0.step_time_s"), 0.005));
  }
}

TEST_CASE("an exchange that cannot be is refused with a remedy") {
  const auto refusal = [](const Settings& settings) {
    return message_of([&] { run(two_by_two, settings); });
  };
  CHECK(refusal({experts_key("count", "6")}) == Contains("6 experts do not divide among 4 ranks"));
  CHECK(refusal({experts_key("top_k", "9")}) == Contains("cannot pick 9 of 8 experts"));
  CHECK(refusal({experts_key("router_groups", "2")}) == Contains("give both or neither"));
  CHECK(refusal({experts_key("router_groups", "8"), experts_key("router_group_top_k", "1")}) ==
        Contains("use 2 to 8"));
  CHECK(refusal({experts_key("sms", "133")}) == Contains("only 132 SMs"));
  CHECK(message_of([] { run(strided_experts, {{"jobs.0.train.experts.sms", "133"}}); }) ==
        Contains("only 132 SMs"));
  CHECK(refusal({experts_key("loads", "[1, 2]")}) == Contains("2 loads for 4 ranks"));
  CHECK(refusal({experts_key("loads", "[0, 0, 0, 0]")}) == Contains("no rank gets any tokens"));
  CHECK(refusal({experts_key("fp8", "true"), experts_key("direction", "combine")}) ==
        Contains("sums in BF16"));
  CHECK(refusal({experts_key("fp8", "true"), experts_key("dispatcher", "alltoall")}) ==
        Contains("does not dispatch in FP8"));
  CHECK(refusal({experts_key("sms", "8"), experts_key("dispatcher", "alltoall")}) ==
        Contains("nccl.channels"));
  CHECK(refusal({experts_key("dispatcher", "{base: alltoall, sms: 8}")}) == Contains("nccl.channels"));
  CHECK(refusal({experts_key("dispatcher", "{sm_rate: 60GB/s}")}) == Contains("'route' is missing"));
  CHECK(refusal({experts_key("dispatcher", "deepap")}) == Contains("did you mean 'deepep'"));
  CHECK(refusal({{"jobs.0.collective.size", "1MB"}}) == Contains("leave one of the two out"));
  CHECK(refusal({{"jobs.0.collective.op", "all_reduce"}}) == Contains("leave 'op' out"));
  CHECK(refusal({{"jobs.0.collective.nccl.channels", "2"}}) == Contains("does not go through NCCL"));
  CHECK(refusal({{"jobs.0.collective", "{op: all_reduce}"}}) == Contains("'size' is missing"));
}

} // namespace
} // namespace rackcast::scenario
