#include "models/collective/expert_exchange.h"
#include "models/workload/serving/forward_pass.h"
#include "sim/random.h"
#include "sim/statistics.h"
#include "tests/models/workload/small_models.h"
#include "tests/support/checks.h"

#include <algorithm>
#include <numbers>
#include <set>

namespace rackcast::workload {
namespace {

/// One layer, with 64 experts of which a token takes 4.
const std::string routed_model = "model: {layers: 1, hidden: 1024, heads: 8, vocab: 1024, gated_mlp: true, "
                                 "experts: 64, top_k: 4, expert_ffn_hidden: 256}, ";

std::vector<ForwardUnit> pass_of(const std::string& yaml, const BatchShape& shape) {
  auto config = job_of<ServeConfig>(yaml + ", requests: {count: 1, input_tokens: 8, output_tokens: 8}");
  config.choose_for(h100(), builtin());
  return forward_pass(config, h100(), 0, shape);
}

gpu::Gemm first_expert_gemm(const std::vector<ForwardUnit>& units) {
  for (const ForwardStep& step : units.at(1).steps) {
    const auto* kernel = std::get_if<gpu::Kernel>(&step.work);
    const auto* gemm = kernel != nullptr ? std::get_if<gpu::Gemm>(kernel) : nullptr;
    if (gemm != nullptr && gemm->ragged == gpu::Gemm::Ragged::m) {
      return *gemm;
    }
  }
  throw std::logic_error("the layer has no experts");
}

std::vector<collective::CollectiveCall> stage_calls(const std::vector<ForwardUnit>& units) {
  std::vector<collective::CollectiveCall> calls;
  for (const ForwardStep& step : units.at(1).steps) {
    if (const auto* made = std::get_if<StageCall>(&step.work); made != nullptr && made->whole_stage) {
      calls.push_back(made->call);
    }
  }
  return calls;
}

TEST_CASE("the largest of a few normal values has the mean that integration gives") {
  CHECK(expected_largest_normal(1) == 0);
  CHECK(std::abs(expected_largest_normal(2) - std::numbers::inv_sqrtpi) < 0.03);
  CHECK(std::abs(expected_largest_normal(3) - 1.5 * std::numbers::inv_sqrtpi) < 0.03);
}

TEST_CASE("a pass reads the experts that a random router gives its busiest rank") {
  constexpr int trials = 300;
  Random random{1, "router"};
  std::vector<int> experts(64);
  std::iota(experts.begin(), experts.end(), 0);
  for (const auto& [ranks, tokens] : {std::pair{1, 1}, {1, 16}, {4, 16}, {8, 8}, {8, 40}}) {
    double busiest = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::vector<std::set<int>> used(ranks);
      for (int token = 0; token < tokens; ++token) {
        random.shuffle(experts);
        std::for_each_n(experts.begin(), 4,
                        [&used](int expert) { used[expert * used.size() / 64].insert(expert); });
      }
      busiest += static_cast<double>(std::ranges::max(used, {}, &std::set<int>::size).size()) / trials;
    }
    const std::string keys =
        fmt::format("engine: {{base: vllm, routing_skew: 0}}, parallel: {{tp: {0}, ep: {0}}}", ranks);
    INFO(keys, ", ", tokens, " tokens");
    CHECK(std::abs(first_expert_gemm(pass_of(routed_model + keys, {.tokens = tokens})).batch - busiest) < 1);
  }
}

TEST_CASE("a skewed router leaves more experts idle, but one token still takes top_k") {
  const std::string skewed = routed_model + "engine: {base: vllm, routing_skew: 1}";
  CHECK(first_expert_gemm(pass_of(skewed, {.tokens = 1})).batch == 4);
  // With exponential popularities, 31 more tokens miss an expert with a chance of 1 / (1 + 31 ln(16/15)).
  CHECK(first_expert_gemm(pass_of(skewed, {.tokens = 32})).batch == 64 - 60 / 3);
}

TEST_CASE("without a balancer, the rank with the more popular experts gets more of a large batch") {
  const auto tokens_an_expert = [](const std::string& keys) {
    const std::string split = "engine: {base: vllm, routing_skew: 1}, parallel: {tp: 2, ep: 2}";
    return static_cast<double>(
        first_expert_gemm(pass_of(routed_model + split + keys, {.tokens = 160'000})).m);
  };
  CHECK(tokens_an_expert(", experts: {balanced: true}") == near(10'000, 0.002));
  // The mean of 32 popularities deviates by 1 / sqrt(32), and the larger of two by 1 / sqrt(pi) of that.
  CHECK(tokens_an_expert("") == near(10'000 * (1 + std::numbers::inv_sqrtpi / std::sqrt(32.0)), 0.01));
}

TEST_CASE(
    "under data-parallel attention, tokens go by DeepEP to whole experts, and are gathered for split ones") {
  const BatchShape decoding{.tokens = 32, .answers = 32, .all_tokens = 100};
  const std::string whole = routed_model + "precision: fp8, parallel: {tp: 2, attention_dp: 4, ep: 8}";
  const auto sent = stage_calls(pass_of(whole, decoding));
  REQUIRE(sent.size() == 2);
  // Each of a group's two ranks sends 16 tokens to 4 experts: out in FP8 with 8 scales, and back in 16 bits.
  CHECK(sent[0].size.count() == 16 * 4 * (1024 + 8 * 4));
  CHECK(sent[1].size.count() == 16 * 4 * 2048);
  CHECK(sent[0].experts->dispatcher.name == "deepep-low-latency");
  BatchShape mixed = decoding;
  mixed.prompts = 1;
  CHECK(stage_calls(pass_of(whole, mixed)).at(0).experts->dispatcher.name == "deepep");
  CHECK(stage_calls(pass_of(whole + ", experts: {dispatcher: hybridep}", mixed))
            .at(0)
            .experts->dispatcher.name == "hybridep");

  const auto gathered = stage_calls(pass_of(routed_model + "parallel: {attention_dp: 4}", decoding));
  const Bytes all_tokens{100L * 2048};
  CHECK(gathered ==
        std::vector<collective::CollectiveCall>{{collective::CollectiveOp::all_gather, all_tokens},
                                                {collective::CollectiveOp::reduce_scatter, all_tokens}});
}

TEST_CASE("a draft has one more layer's weights and cache, which it runs once for each token") {
  const std::string dense = "model: {layers: 2, hidden: 1024, heads: 8, vocab: 2048, ffn_hidden: 4096}";
  const auto sums = [](const std::vector<ForwardUnit>& units) {
    std::array<double, 3> sum{};
    for (const ForwardUnit& unit : units) {
      sum[0] += unit.repeats * unit.weight_bytes;
      sum[1] += unit.repeats * unit.cache.full_bytes;
      for (const ForwardStep& step : unit.steps) {
        const auto* gemm = std::get_if<gpu::Gemm>(&std::get<gpu::Kernel>(step.work));
        sum[2] += gemm != nullptr ? 1.0 * unit.repeats * gemm->m * gemm->n * gemm->k : 0;
      }
    }
    return sum;
  };
  // Five sequences, each with its last token and three drafts.
  const auto plain = sums(pass_of(dense, {.tokens = 20, .answers = 20}));
  const auto drafting = sums(pass_of(dense + ", speculation: {tokens: 3, acceptance: 0.5}",
                                     {.tokens = 20, .answers = 20, .drafted = 5}));
  // The joining projection, four of attention and the MLP's two. The output layer is the model's own.
  const double layer = (2 + 4 + 8) * 1024.0 * 1024;
  CHECK(drafting[0] - plain[0] == 2 * layer);
  CHECK(drafting[1] - plain[1] == 2 * 2 * 1024);
  CHECK(drafting[2] - plain[2] == (20 + 5 + 5) * layer + 3 * 5 * 1024.0 * 2048);
}

} // namespace
} // namespace rackcast::workload
