#include "models/scenario/handles.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"
#include "tests/support/imported_jobs.h"
#include "tests/support/property.h"
#include "tests/support/scenarios.h"
#include "tools/plan/plan.h"

#include <fmt/core.h>

namespace rackcast::plan {
namespace {

PlanOutcome plan_of_job(const std::string& model, const std::string& keys, int gpus = 4) {
  return plan_scenario(scenario_of(
      fmt::format("cluster: {{node: dgx-h100, nodes: 1}}\njobs:\n  - placement: {{gpus_per_node: {}}}\n"
                  "    train: {{model: {{layers: 5, hidden: 512, heads: 8, vocab: 4001, {}}}, seq_len: 256, "
                  "global_batch: 12, {}}}\n",
                  gpus, model, keys)));
}

TEST_CASE("importing a winner's Megatron command gives the winner's step time") {
  int written = 0;
  const int cases = for_all(30, [&](Dice& dice) {
    const bool routed = dice.one_in(2);
    const std::string model =
        dice.one_of("gated_mlp: true|norm: layer, bias: true, dropout: true, tied_embeddings: true, "
                    "learned_positions: 256|"
                    "kv_heads: 2, qk_norm: true, sliding_window: 64, sliding_window_every: 2|head_dim: 96, "
                    "latent: {kv_rank: 128, rope_dim: 32}, mtp_layers: 1|"
                    "mixers: [gated_delta, full], recurrent: {heads: 8}, attention_gate: element") +
        (routed ? dice.one_of(", experts: 4|, experts: 8, expert_ffn_hidden: 256, shared_ffn_hidden: 256, "
                              "dense_layers: 1|, experts: 4, moe_layer_every: 2")
                : "");
    const std::string keys =
        fmt::format("micro_batch: 1, parallel: {{{}, zero_stage: {}}}, recompute: {}, {}, {}{}",
                    dice.one_of("tp: 1, cp: 1, pp: 1|tp: 2, cp: 1, pp: 2, virtual_stages: 2|tp: 1, cp: 1, "
                                "pp: 4, virtual_stages: 1|tp: 1, cp: 2, pp: 1|"
                                "tp: 1, cp: 1, pp: 2, virtual_stages: 1, rank_order: [tp, cp, pp, dp]"),
                    dice.between(0, 3), dice.one_of("none|selective|full|{parts: [layernorm, core_attn]}"),
                    dice.one_of("precision: bf16|precision: fp16|precision: fp8|precision: fp8, scaling: "
                                "blockwise|attention: flash2"),
                    dice.one_of("framework: megatron-core|framework: {fp32_gradients: false, fp32_reduction: "
                                "false, overlap: {tensor: true}}|"
                                "framework: {cuda_graphs: full}|framework: {overlap: {gradients: false, "
                                "parameters: false}, fused_accumulation: false}"),
                    routed ? dice.one_of("|, experts: {dispatcher: deepep, sms: 24}|, experts: {gemm: "
                                         "separate, capacity_factor: 1.25}")
                           : "");
    INFO(model, "; ", keys);
    const Record plan = plan_of_job(model, keys).record;
    // Megatron's FSDP always overlaps, and the plan says so.
    const bool is_sharded = plan.has("megatron.command") && holds(plan.text("megatron.command"), "-fsdp");
    const bool differs = is_sharded && holds(keys, "{gradients: false");
    INFO(plan.at("megatron").json());
    CHECK((plan.has("megatron.reason") || plan.has("megatron.note") == differs));
    if (plan.has("megatron.command") && !differs) {
      ++written;
      const Result again = run(to_yaml(import_text(plan.text("megatron.command")).scenario.document));
      CHECK(again.number("jobs.0.step_time_s") == plan.number("candidates.0.step_time_s"));
    }
  });
  CHECK(written >= cases / 2);
}

TEST_CASE("a winner that Megatron cannot run has a reason in place of a command") {
  const auto reason = [](const std::string& model, const std::string& keys) -> doctest::String {
    const Record plan = plan_of_job(model, "micro_batch: 1, " + keys, 2).record;
    CHECK(!plan.has("megatron.command"));
    return plan.text("megatron.reason").c_str();
  };
  CHECK(reason("", "recompute: per_operator") == doctest::Contains("recompute: per_operator"));
  CHECK(reason("", "lora: {rank: 8}") == doctest::Contains("lora.rank: 8"));
  CHECK(reason("", "parallel: {pp: 2, schedule: zero_bubble}") ==
        doctest::Contains("parallel.schedule: zero_bubble"));
  CHECK(reason("parallel_block: true", "recompute: none") == doctest::Contains("model.parallel_block"));
  CHECK(plan_of_job("", "micro_batch: 1, framework: nemo, parallel: {zero_stage: 1}", 2)
            .record.text("megatron.note")
            .find("nemo") != std::string::npos);
}

TEST_CASE("the best runner-up that Megatron can run stands in for such a winner") {
  // Recomputing whole layers is the slower of the two.
  const Record plan = plan_scenario(scenario_of(R"(
cluster: {node: {base: dgx-h100, gpus: 1, nics: 1}}
jobs:
  - train:
      model: {layers: 2, hidden: 4096, heads: 32, vocab: 1024}
      global_batch: 1
      parallel: {zero_stage: 0}
      recompute: [per_operator, full]
)"),
                                    {}, true)
                          .record;
  REQUIRE(plan.text("candidates.0.recompute") == "per_operator");
  CHECK(plan.number("megatron.runner_up.candidate") == 1);
  CHECK(holds(plan.text("megatron.runner_up.command"), "--recompute-granularity full"));
}

TEST_CASE("a plan keeps the job's recipe, and passes over the layouts that it rules out") {
  for (const std::string keys :
       {"recompute: {parts: [moe_act, layernorm]}", "recompute: [{parts: [moe]}, full]",
        "recompute: per_operator", "precision: fp8, scaling: blockwise, experts: {dispatcher: deepep}",
        "experts: {overlap: true}", "parallel: {schedule: dualpipe}", "parallel: {schedule: zb_v}",
        "parallel: {schedule: interleaved}", "parallel: {pipeline_rounds: 3}", "offload: {parameters: true}",
        "optimizer: muon", "steps: 2"}) {
    INFO(keys);
    const PlanOutcome plan = plan_of_job("experts: 4", "micro_batch: 1, " + keys, 2);
    const Node asked = parse_yaml("{" + keys + "}", {});
    const Node& winner = *HandleAccess::document(plan.winner).find("jobs.0.train");
    for (const Node::Entry& entry : asked.entries()) {
      const Node& wanted = entry.value.is_list() ? entry.value.items().front() : entry.value;
      for (const Node::Entry& inner :
           wanted.is_mapping() ? wanted.entries() : std::span<const Node::Entry>{}) {
        CHECK(to_yaml(winner.nearest(entry.key + "." + inner.key)) == to_yaml(inner.value));
      }
      CHECK((wanted.is_mapping() || winner.find(entry.key)->text() == wanted.text()));
    }
    CHECK((asked.find("offload") == nullptr || plan.record.number("candidates.0.parallel.zero_stage") == 3));
    CHECK(simulate(plan.winner).number("jobs.0.step_time_s") ==
          plan.record.number("candidates.0.step_time_s"));
  }
  CHECK(message_of([] { plan_of_job("", "recompute: [selective, {parts: [mlp]}]"); }) ==
        doctest::Contains("one set of parts"));
}

} // namespace
} // namespace rackcast::plan
