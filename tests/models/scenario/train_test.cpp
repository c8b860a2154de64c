#include "tests/support/training.h"

namespace rackcast::scenario {
namespace {

using doctest::Contains;

const Settings small_experts{{".model", "{base: mixtral-8x7b, layers: 2}"}, {".parallel.ep", "8"}};

double parameters_of(const std::string& model) {
  return train({{".model", model}, {".seq_len", "128"}, {".global_batch", "16"}, {".check_memory", "false"}})
      .number("jobs.0.parameters");
}

TEST_CASE("the catalog's models have their published parameter counts") {
  CHECK(parameters_of("llama3-8b") == 8'030'261'248);
  CHECK(parameters_of("mixtral-8x7b") == 46'702'792'704);
  CHECK(parameters_of("deepseek-v3") == near(671'026'419'200, 1e-6));
  CHECK(parameters_of("bert-base") == 109'482'240);
  CHECK(parameters_of("resnet-50") == 25'557'032);
  CHECK(parameters_of("llama3-70b") == near(70.6e9, 0.001));
  CHECK(parameters_of("llama3-405b") == near(405e9, 0.005));
  CHECK(parameters_of("gpt3-175b") == near(174.6e9, 0.001));
}

TEST_CASE("real config.json files give their parameter counts" * needs_shared()) {
  for (const auto& [name, count] :
       std::vector<std::pair<std::string, double>>{{"llama-3.1-8b", 8030261248},
                                                   {"mixtral-8x7b", 46702792704},
                                                   {"qwen3-8b", 8190735360},
                                                   {"deepseek-v3", 671026419200},
                                                   {"gpt2-large", 774030080},
                                                   {"bert-base-uncased", 109482240}}) {
    CHECK(parameters_of(shared_path("samples/hf/" + name + "/config.json")) == near(count, 1e-6));
  }
}

TEST_CASE("Llama-3 70B on 1,024 H100s is within 15% of its measured 14.92 s") {
  const Result result = simulate(Scenario::load(source_path("scenarios/llama3-70b.yaml")));
  CHECK(result.number("jobs.0.step_time_s") == near(14.92, 0.15));
  CHECK(result.number("jobs.0.step_time_range_s.low") < 14.92);
  CHECK(result.number("jobs.0.step_time_range_s.high") > 14.92);
}

TEST_CASE("DeepSeek-V3 on 2,048 H800s, which is never fitted, is within 12% of its published 19.93 s") {
  const Result result = simulate(Scenario::load(source_path("scenarios/deepseek-v3.yaml")));
  CHECK(result.number("jobs.0.step_time_s") == near(19.93, 0.12));
}

TEST_CASE("throughput and MFU follow from the step time") {
  // A layer has 218.1 million weights in GEMMs and the output 525.3; attention adds 4 x 2048 x 4096 FLOPs a
  // token.
  const double layer = 4096.0 * (6144 + 4096 + 3 * 14336);
  const double flops_a_token = 3 * (2 * (4 * layer + 4096.0 * 128256) + 4 * 4 * 2048.0 * 4096);
  for (const char* recompute : {"none", "full"}) {
    const Result result = train({{".recompute", recompute}, {".parallel", "{tp: 2, cp: 2, pp: 2}"}});
    const double tokens_per_s = 64 * 2048 / result.number("jobs.0.step_time_s");
    CHECK(result.number("jobs.0.tokens_per_s") == near(tokens_per_s));
    CHECK(result.number("jobs.0.mfu") == near(tokens_per_s * flops_a_token / (16 * 989.4e12)));
  }
}

TEST_CASE("each ZeRO stage shards its kind of memory, and moves the bytes that it should") {
  const auto with_stage = [](int stage) { return train({{".parallel.zero_stage", std::to_string(stage)}}); };
  const Result plain = with_stage(0);
  const double count = plain.number("jobs.0.parameters");
  CHECK(plain.number("jobs.0.memory.weights_bytes") == near(2 * count));
  CHECK(plain.number("jobs.0.memory.gradients_bytes") == near(4 * count));
  CHECK(plain.number("jobs.0.memory.optimizer_bytes") == near(12 * count));
  CHECK(with_stage(1).number("jobs.0.memory.optimizer_bytes") == near(12 * count / 16));
  CHECK(with_stage(2).number("jobs.0.memory.gradients_bytes") == near(4 * count / 16));
  CHECK(with_stage(3).number("jobs.0.memory.weights_bytes") == near(4 * count / 16));
  // Stage 1 reduces 4 bytes and gathers 2 once. Stage 2 reduces for each of 4 micro-batches; stage 3 also
  // gathers twice for each.
  const double once = with_stage(1).number("network.delivered_bytes");
  CHECK(with_stage(2).number("network.delivered_bytes") == near(once * (4 * 4 + 2) / 6));
  CHECK(with_stage(3).number("network.delivered_bytes") == near(once * 4 * (4 + 2 * 2) / 6));
}

TEST_CASE("a layer keeps the activations that Korthikanti et al. count") {
  // s b h (34 + 5 a s / h) bytes with unfused attention, 34 s b h when that is recomputed, 2 s b h when all
  // is.
  const auto a_layer = [](const std::string& recompute) {
    const auto bytes = [&](const std::string& layers) {
      return train({{".model", "{base: gpt2-large, layers: " + layers + "}"},
                    {".seq_len", "1024"},
                    {".attention", "unfused"},
                    {".recompute", recompute}})
          .number("jobs.0.memory.activations_bytes");
    };
    return (bytes("2") - bytes("1")) / (1024 * 1280);
  };
  CHECK(a_layer("none") == near(34 + 5.0 * 20 * 1024 / 1280));
  CHECK(a_layer("selective") == near(34));
  CHECK(a_layer("full") == near(2));
}

TEST_CASE("exposed communication is put down to the kinds of parallelism in use") {
  const Result result = train(small_experts + Settings{{".parallel.tp", "2"}, {".parallel.pp", "2"}});
  for (const std::string kind : {"tensor", "expert", "pipeline", "data"}) {
    CHECK(result.number("jobs.0.exposed_communication_s." + kind) > 0);
  }
  CHECK(result.number("jobs.0.exposed_communication_s.context") == 0);
  CHECK(train().number("jobs.0.breakdown_s.pipeline_bubble") == 0);
}

TEST_CASE("what-ifs move the right way") {
  const Settings slow_fabric{{"cluster.fabric.link_rate", "50Gb/s"}};
  const Settings pipeline{{".parallel.pp", "2"}, {".model.vocab", "1024"}};
  const Settings tensor{{".parallel.tp", "8"}, {".seq_len", "8192"}};
  // Each pair is a job, and a change that must make it slower.
  const std::vector<std::pair<Settings, Settings>> cases{
      {{}, slow_fabric},
      {{}, {{".recompute", "selective"}}},
      {{{".recompute", "selective"}}, {{".recompute", "full"}}},
      {{{".precision", "fp8"}}, {{".precision", "bf16"}}},
      {{{".precision", "tf32"}}, {{".precision", "fp32"}}},
      {{}, {{".attention", "unfused"}}},
      {{}, {{".framework.overlap.gradients", "false"}}},
      {{}, {{".framework.overlap.parameters", "false"}}},
      {{}, {{".framework.bucket", "100GB"}}},
      {{}, {{".framework.fused_pointwise", "false"}}},
      {{}, {{".framework.host_time", "150us"}}},
      {pipeline + slow_fabric + Settings{{".framework.overlap.plain_1f1b", "true"}},
       {{".framework.overlap.pipeline", "false"}}},
      {pipeline + Settings{{".parallel.virtual_stages", "2"}}, {{".parallel.virtual_stages", "1"}}},
      {pipeline, {{".parallel.layers_per_stage", "[3, 1]"}}},
      {tensor + Settings{{".framework.overlap.tensor", "true"}}, {{".framework.overlap.tensor", "false"}}},
      {tensor, {{".parallel.rank_order", "[dp, tp, cp, pp]"}}},
      {slow_fabric + Settings{{".parallel", "{zero_stage: 3, shard_group: 8}"}},
       {{".parallel.shard_group", "16"}}},
      {small_experts, {{".expert_imbalance", "1.5"}}},
      {{{".parallel.cp", "8"}},
       {{".parallel.context_exchange", "all_to_all"}, {"cluster.node.gpu.nvlink_bandwidth", "5GB/s"}}},
      {{}, {{".framework.interference", "5"}}},
      {{}, {{".framework.step_overhead", "1s"}}},
      {{}, {{".nccl.protocol", "ll"}}},
      {{{"overheads", "false"}}, {{"overheads", "true"}}},
  };
  for (const auto& [job, change] : cases) {
    const std::string what = change[0].first + "=" + change[0].second;
    CAPTURE(what);
    CHECK(step_time(job + change) > step_time(job));
  }
}

TEST_CASE("settings that trade memory move it the right way") {
  const auto peak = [](const Settings& settings) {
    return train(settings).number("jobs.0.memory.peak_bytes");
  };
  const Settings tensor{{".parallel.tp", "8"}};
  CHECK(peak(tensor + Settings{{".parallel.sequence_parallel", "false"}}) > peak(tensor));
  CHECK(peak(small_experts + Settings{{".parallel.expert_tp", "2"}}) < peak(small_experts));
  CHECK(peak({{".parallel.schedule", "gpipe"}}) > peak({}));
  CHECK(peak({{".micro_batch", "2"}}) > peak({}));
  CHECK(peak({{".framework.fp32_gradients", "false"}}) < peak({}));
}

TEST_CASE("with algorithm and routes fixed, more bandwidth never slows a lone job") {
  for (const char* parallel : {"{zero_stage: 3}", "{tp: 2, pp: 2}", "{cp: 16}"}) {
    double before = 1e9;
    for (const char* rate : {"25Gb/s", "50Gb/s", "100Gb/s", "200Gb/s", "400Gb/s", "800Gb/s"}) {
      const double time =
          step_time({{".parallel", parallel},
                     {".nccl", "{algorithm: ring, protocol: simple}"},
                     {"cluster.fabric", std::string{"{routing: static, link_rate: "} + rate + "}"}});
      CAPTURE(std::string{parallel} + " at " + rate);
      CHECK(time <= before);
      before = time;
    }
  }
}

TEST_CASE("one slow GPU slows the whole step") {
  // All wait for its kernels, which take half as long again.
  const Result healthy = train({{".global_batch", "512"}});
  const double slowed = step_time({{".global_batch", "512"}, {"faults", "[{gpu: 11, slowdown: 1.5}]"}});
  CHECK(slowed - healthy.number("jobs.0.step_time_s") ==
        near(0.5 * healthy.number("jobs.0.breakdown_s.compute"), 0.05));
}

TEST_CASE("a neighbour on shared links slows both jobs") {
  const Settings fabric{{"cluster.nodes", "4"},
                        {"cluster.fabric", "{topology: fat-tree, switch_ports: 20, oversubscription: 4}"}};
  const std::string neighbour = "{placement: {nodes: [1, 3]}, collective: {op: all_to_all, size: 8GB}}";
  const Settings placed =
      fabric + Settings{{"jobs.0.placement.nodes", "[0, 2]"}, {".parallel.zero_stage", "3"}};
  const Result together = train(placed + Settings{{"jobs.1", neighbour}});
  CHECK(together.number("jobs.0.time_s") > 1.02 * step_time(placed));
  CHECK(together.number("jobs.1.time_s") >
        1.02 * train(fabric + Settings{{"jobs.0", neighbour}}).number("jobs.0.time_s"));
}

TEST_CASE("ECMP loses to adaptive routing on a scattered placement") {
  const Settings scattered{{"cluster.nodes", "32"},
                           {"cluster.fabric", "{kind: roce, switch_ports: 16}"},
                           {"jobs.0.placement", "scattered"},
                           {".parallel", "{dp: 64, zero_stage: 3}"}};
  CHECK(step_time(scattered + Settings{{"cluster.fabric.routing", "ecmp"}}) >
        1.05 * step_time(scattered + Settings{{"cluster.fabric.routing", "adaptive"}}));
}

TEST_CASE("the range widens, with a warning, outside what was validated") {
  const auto width = [](const Result& result) {
    return result.number("jobs.0.step_time_range_s.high") / result.number("jobs.0.step_time_range_s.low");
  };
  const Result adapted = train({{".lora.rank", "8"}});
  CHECK(warnings_of(train()) == "");
  CHECK(warnings_of(train(small_experts)) == "");
  CHECK(warnings_of(adapted) == Contains("no graded measurement covers LoRA"));
  CHECK(width(adapted) > width(train()));
}

} // namespace
} // namespace rackcast::scenario
