// Weights, gradients and optimizer state: where they lie, how they travel, and what updates them.

#include "tests/support/training.h"

#include <algorithm>

namespace rackcast::scenario {
namespace {

using doctest::Contains;

constexpr double llama_hidden = 4096;
/// Of a Llama 3 8B layer's matrices, the other side: QKV, the output, gate and up, and down.
constexpr std::array<double, 4> llama_widths{6144, 4096, 2 * 14336, 14336};
constexpr double in_llama_matrices = 4 * llama_hidden * (6144 + 4096 + 3 * 14336);
constexpr double llama_vocabulary_table = 128256 * llama_hidden;
/// With two tables and nine norms.
constexpr double llama_parameters = in_llama_matrices + 2 * llama_vocabulary_table + 9 * llama_hidden;

const Settings lone_replica{{".parallel.dp", "1"}, {".global_batch", "2"}};
const Settings fsdp_pair{{".parallel", "{dp: 2, zero_stage: 3}"}, {".global_batch", "4"}};
const Settings kept_whole{{".parallel.reshard_after_forward", "false"}};

double memory_for(const std::string& kind, const Settings& settings) {
  return train(settings).number("jobs.0.memory." + kind + "_bytes");
}

double bytes_delivered(const Settings& settings) {
  return train(settings).number("network.delivered_bytes");
}

TEST_CASE("FSDP without resharding gathers once a micro-batch, and holds the whole model") {
  // Two ranks receive one copy between them, for each of two micro-batches: 4 bytes reduced, and 2 a gather.
  CHECK(bytes_delivered(fsdp_pair) == near(2 * (4 + 2 + 2) * llama_parameters));
  CHECK(bytes_delivered(fsdp_pair + kept_whole) == near(2 * (4 + 2) * llama_parameters));
  // With resharding there is room for two of the largest unit, which is the output layer with its norm.
  CHECK(memory_for("peak", fsdp_pair + kept_whole) - memory_for("peak", fsdp_pair) ==
        near(2 * (llama_parameters - 2 * (llama_vocabulary_table + llama_hidden))));
  CHECK(warnings_of(train(kept_whole)) == Contains("no effect without zero_stage 3"));
}

TEST_CASE("a pipeline without resharding gathers and reduces once a step, as torchtitan's does") {
  const Settings pipeline = fsdp_pair + Settings{{".parallel.pp", "2"}, {".global_batch", "8"}};
  // Four micro-batches each send 2048 x 4096 x 2 bytes both ways, in each replica.
  const double messages = 2 * 4 * 2 * 2048 * llama_hidden * 2;
  CHECK(bytes_delivered(pipeline) == near(messages + 4 * 8 * llama_parameters));
  CHECK(bytes_delivered(pipeline + kept_whole) == near(messages + 6 * llama_parameters));
  CHECK(bytes_delivered(pipeline + Settings{{".framework", "torchtitan"}}) ==
        near(messages + 6 * llama_parameters));
}

TEST_CASE("FSDP shards an expert among its own copies only") {
  const Settings job{{".model", "{base: mixtral-8x7b, layers: 2}"},
                     {".parallel", "{ep: 8, zero_stage: 3}"},
                     {".global_batch", "16"}};
  const double all = train(job).number("jobs.0.parameters");
  const double experts = 2 * 8 * 3 * 4096.0 * 14336;
  CHECK(memory_for("weights", job) == near(4 * all / 16));
  // The second gather brings a dense weight to 15 other ranks, and an expert's to one.
  CHECK(bytes_delivered(job) - bytes_delivered(job + kept_whole) ==
        near(2 * (15 * (all - experts) + experts), 1e-3));
}

TEST_CASE("a bucket holds its parameters, or so many for each replica") {
  // A layer has 218 million parameters, so 16 x 30 million take three.
  const double three_layers = step_time({{".framework.bucket", "1920MB"}});
  CHECK(step_time({{".framework.bucket_parameters_per_replica", "30e6"}}) == three_layers);
  CHECK(step_time({{".framework.bucket_parameters", "480e6"}}) == three_layers);
  CHECK(step_time() != three_layers);
  // Megatron's 40 million FP32 gradients are 160 MB. With 64 replicas, 64 million are 256 MB, which is more
  // than a layer of 54.5 million.
  const Settings narrow{
      {".model", "{layers: 6, hidden: 2048, ffn_hidden: 6144, gated_mlp: true, heads: 16, vocab: 1024}"}};
  CHECK(step_time(narrow) == step_time(narrow + Settings{{".framework.bucket", "160MB"}}));
  const Settings wide = narrow + Settings{{"cluster.nodes", "8"}};
  CHECK(step_time(wide) == step_time(wide + Settings{{".framework.bucket", "256MB"}}));
  CHECK(step_time(wide) != step_time(wide + Settings{{".framework.bucket", "160MB"}}));
}

TEST_CASE("the precision-aware optimizer halves its moments, or its master weights") {
  const Settings moments{{".framework.fp32_moments", "false"}};
  const Settings remainders{{".framework.master_remainders", "true"}};
  CHECK(memory_for("optimizer", moments) == near((2 + 2 + 4) * llama_parameters / 16));
  CHECK(memory_for("optimizer", remainders) == near((4 + 4 + 2) * llama_parameters / 16));
  // An FP16 weight is no half of an FP32 one.
  const Result half = train(remainders + Settings{{".precision", "fp16"}});
  CHECK(half.number("jobs.0.memory.optimizer_bytes") == near(12 * llama_parameters / 16));
  CHECK(warnings_of(half) == Contains("master_remainders has no effect"));
}

TEST_CASE("quantised weights are stored and gathered as their scaling and the chip require") {
  struct Case {
    const char* node;
    const char* precision;
    const char* scaling;
    double stored;
    double gathered;
  };
  // Hopper needs a transpose. A scale is a byte for 32 or 16 weights, or four bytes for 128 x 128.
  constexpr double block = 1 + 4.0 / 128 / 128;
  for (const Case& each :
       {Case{"dgx-h100", "fp8", "current", 2, 1}, Case{"dgx-h100", "fp8", "blockwise", 2 * block, block},
        Case{"dgx-b200", "fp8", "delayed", 1, 1}, Case{"dgx-b200", "fp8", "mxfp8", 2 * (1 + 1.0 / 32), 2},
        Case{"dgx-b200", "fp4", "nvfp4", 2 * (0.5 + 1.0 / 16), 0.5 + 1.0 / 16}}) {
    CAPTURE(each.scaling);
    const Settings job{{"cluster.node", each.node},
                       {".precision", each.precision},
                       {".scaling", each.scaling},
                       {".parallel.dp", "2"},
                       {".global_batch", "2"}};
    CHECK(memory_for("weights", job) == near(2 * llama_parameters + each.stored * in_llama_matrices));
    const Result narrow = train(job + Settings{{".framework.fp8_parameters", "true"}});
    const double others = 2 * (llama_parameters - in_llama_matrices);
    CHECK(narrow.number("jobs.0.memory.weights_bytes") == near(others + each.stored * in_llama_matrices));
    CHECK(narrow.number("network.delivered_bytes") ==
          near(4 * llama_parameters + others + each.gathered * in_llama_matrices));
  }
}

TEST_CASE(
    "an FP8 job keeps no second copy of what attention or the router keeps, unless scaling is delayed") {
  const Settings job =
      lone_replica +
      Settings{{".model", "{base: mixtral-8x7b, layers: 1, shared_ffn_hidden: 1024}"}, {".precision", "fp8"}};
  const double delayed = memory_for("activations", job);
  // Attention's output and the shared expert's input, at a byte an element.
  CHECK(delayed - memory_for("activations", job + Settings{{".scaling", "current"}}) ==
        near(2 * 2048 * 4096));
  // Two experts for each token keep their gate and up in a byte less.
  CHECK(delayed - memory_for("activations", job + Settings{{".framework.fp8_expert_activations", "true"}}) ==
        near(2048 * 2 * 2 * 14336));
}

TEST_CASE("a fused loss keeps its logits in 2 bytes, and no softmax in 4") {
  CHECK(memory_for("activations", {}) - memory_for("activations", {{".framework.fused_loss", "true"}}) ==
        near((4 - 2) * 2048.0 * 128256));
}

TEST_CASE("torchtitan's Llama 3 8B needs about the memory that its runs reserved") {
  // From the benchmarks of github.com/pytorch/torchtitan: 8 H100s in eager mode, and 32 H200s.
  const Settings job{{".model", "llama3-8b"}, {".framework", "torchtitan"}, {".seq_len", "8192"},
                     {".micro_batch", "2"},   {".recompute", "selective"},  {"cluster.node", "dgx-h200"}};
  constexpr double gibibyte = 1 << 30;
  CHECK(memory_for("peak", job + Settings{{"cluster.nodes", "1"}, {".global_batch", "16"}}) ==
        near(82.4 * gibibyte, 0.12));
  CHECK(memory_for("peak", job + Settings{{"cluster.nodes", "4"}, {".precision", "fp8"}}) ==
        near(47.96 * gibibyte, 0.12));
}

TEST_CASE("Muon keeps one moment for a matrix, and gives each matrix whole to one rank") {
  const Settings muon{{".optimizer", "muon"}};
  const double others = llama_parameters - in_llama_matrices;
  CHECK(memory_for("optimizer", muon + lone_replica) == near(8 * in_llama_matrices + 12 * others));
  // Sixteen matrices go to sixteen ranks, and the busiest has the gate and up projection.
  CHECK(memory_for("optimizer", muon) == near(8 * llama_hidden * 2 * 14336 + 12 * others / 16));
  // FSDP keeps its even shards, and sends half of the matrices to the other rank and back.
  CHECK(memory_for("optimizer", muon + fsdp_pair) == near((4 * in_llama_matrices + 8 * others) / 2));
  CHECK(bytes_delivered(muon + fsdp_pair) - bytes_delivered(fsdp_pair) ==
        near(2 * 2 * in_llama_matrices / 2));
  CHECK(message_of([&] { train(muon + Settings{{".offload.optimizer", "true"}}); }) ==
        Contains("offload.update: gpu"));
}

TEST_CASE("Muon's five Newton-Schulz steps cost their FLOPs, divided by dp but not by tp") {
  double flops = 0;
  for (const double wide : llama_widths) {
    flops += 4 * 5 * 2 * llama_hidden * llama_hidden * (wide + llama_hidden + wide);
  }
  const double at_peak = flops / 989.4e12;
  for (const auto& [parallel, sharers] : {std::pair{"{dp: 1}", 1}, {"{dp: 1, tp: 4}", 1}, {"{dp: 4}", 4}}) {
    const Settings job{{".parallel", parallel}, {".global_batch", "4"}, {"overheads", "false"}};
    const double added = step_time(job + Settings{{".optimizer", "muon"}}) - step_time(job);
    CAPTURE(parallel);
    CHECK(added > at_peak / sharers);
    CHECK(added < 2 * at_peak / sharers);
  }
}

TEST_CASE("LAMB keeps Adam's state, and moves 20 bytes more for its norms") {
  const Settings job = lone_replica + Settings{{"overheads", "false"}, {".framework.pointwise_traffic", "1"}};
  const Result lamb = train(job + Settings{{".optimizer", "lamb"}});
  CHECK(lamb.number("jobs.0.memory.optimizer_bytes") == near(12 * llama_parameters));
  const double added = lamb.number("jobs.0.step_time_s") - step_time(job);
  const double at_peak = 20 * llama_parameters / 3.35e12;
  CHECK(added > at_peak);
  CHECK(added < at_peak / 0.8);
}

TEST_CASE("LoRA reduces and updates only its adapters, but FSDP gathers all weights") {
  const Settings lora{{".lora.rank", "16"}, {".global_batch", "4"}};
  // An adapter has a rank's worth of rows and of columns.
  double adapters = 0;
  for (const double width : llama_widths) {
    adapters += 4 * 16 * (llama_hidden + width);
  }
  const Result plain = train(lora + Settings{{".parallel.dp", "2"}});
  CHECK(plain.number("jobs.0.memory.weights_bytes") == near(2 * (llama_parameters + adapters)));
  CHECK(plain.number("jobs.0.memory.gradients_bytes") == near(4 * adapters));
  CHECK(plain.number("jobs.0.memory.optimizer_bytes") == near(12 * adapters / 2));
  CHECK(plain.number("network.delivered_bytes") == near((4 + 2) * adapters, 1e-4));

  const Result sharded = train(lora + fsdp_pair);
  CHECK(sharded.number("jobs.0.memory.weights_bytes") == near((2 * llama_parameters + 4 * adapters) / 2));
  CHECK(sharded.number("network.delivered_bytes") ==
        near(2 * (4 * adapters + 4 * (llama_parameters + adapters))));
}

TEST_CASE("a job that does not fit is told which changes of recipe are enough") {
  // 1 byte a parameter too little. The moments give 4, and the remainders 2.
  const auto memory = static_cast<std::int64_t>(memory_for("peak", lone_replica) - llama_parameters);
  const auto advice = [](std::int64_t bytes) {
    return message_of<CannotFinish>([&] {
      train(lone_replica + Settings{{"cluster.node.gpu", "{base: h100, memory_reserve: 0B, memory: " +
                                                             std::to_string(bytes) + "B}"}});
    });
  };
  CHECK(advice(memory) == Contains("framework.master_remainders true ("));
  const doctest::String tighter = advice(memory - static_cast<std::int64_t>(2 * llama_parameters));
  CHECK(tighter == Contains("layout would fit with framework.fp32_moments false ("));
  CHECK(tighter == Contains("offload.optimizer true ("));
  CHECK(tighter != Contains("offload.parameters"));
}

TEST_CASE("the shortcuts keep to the exact run under each way of sharding and updating") {
  for (const Settings& job :
       {Settings{{".parallel", "{zero_stage: 3, reshard_after_forward: false}"}, {".optimizer", "muon"}},
        Settings{{".parallel", "{zero_stage: 3, reshard_after_forward: false, pp: 2}"},
                 {".optimizer", "lamb"}},
        Settings{
            {".parallel.tp", "2"}, {".optimizer", "muon"}, {".offload", "{optimizer: true, update: gpu}"}},
        Settings{{".parallel.zero_stage", "3"}, {".offload", "{parameters: true, activations: 0.5}"}}}) {
    const Settings brief = job + Settings{{".global_batch", "32"}, {".model.layers", "2"}};
    CHECK(step_time(brief) == near(simulate(small_training(brief), {.exact = true}).number("time_s"), 0.005));
  }
}

} // namespace
} // namespace rackcast::scenario
