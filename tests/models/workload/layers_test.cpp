#include "models/workload/layers/transformer.h"
#include "models/workload/serving/forward_pass.h"
#include "tests/models/workload/small_models.h"
#include "tests/support/checks.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

ServeConfig served(const std::string& yaml) {
  auto config =
      job_of<ServeConfig>(yaml + ", requests: {rate: 1, count: 1, input_tokens: 8, output_tokens: 8}");
  config.choose_for(h100(), builtin());
  return config;
}

/// The kernels and collectives of some blocks, in no order and on no stream.
Block work_of(std::initializer_list<Block> blocks) {
  Block work;
  for (const Block& block : blocks) {
    for (const Op& op : block) {
      if (op.kind != Op::Kind::wait) {
        work.push_back(on_stream(main_stream, op));
      }
    }
  }
  std::ranges::sort(work);
  return work;
}

TEST_CASE("a model's layers may differ, and those that are alike are described once") {
  const Trained job{"model: " + with_experts};
  CHECK(job.model.kind_of_layer == std::vector{0, 1, 1, 1});
  REQUIRE(job.model.kinds.size() == 2);
  // Four square projections and two norms; then three matrices for each MLP, and the router.
  const double attention = 4 * hidden * hidden + 2 * hidden;
  CHECK(job.model.kinds[0].parameters.dense == attention + 3 * hidden * 512);
  CHECK(job.model.kinds[0].parameters.expert == 0);
  CHECK(job.model.kinds[1].parameters.dense == attention + 3 * hidden * 128 + hidden * 8);
  CHECK(job.model.kinds[1].parameters.expert == 8 * 3 * hidden * 64);

  // In each of a ResNet's stages, the first block differs from the rest.
  const Trained resnet{"model: {base: resnet-50, blocks: [3, 1, 2]}"};
  CHECK(resnet.model.kind_of_layer == std::vector{0, 1, 1, 2, 3, 4});
}

TEST_CASE("the input's and the weights' gradients make up the whole backward pass") {
  const std::vector<std::pair<std::string, int>> jobs{
      {"model: " + grouped_queries, 1},
      {"model: " + grouped_queries + ", parallel: {tp: 2, cp: 2}, precision: fp8", 4},
      {"model: " + grouped_queries + ", parallel: {tp: 2, sequence_parallel: false}", 2},
      {"model: " + with_latent + ", parallel: {tp: 2}, framework: {overlap: {tensor: true}}", 2},
      {"model: " + with_experts + ", parallel: {ep: 2}, framework: {fused_accumulation: false}", 2},
      {"model: " + grouped_queries + ", recompute: full", 1},
      {"model: resnet-50", 1}};
  for (const auto& [yaml, gpus] : jobs) {
    const Trained job{yaml, gpus};
    const std::string described = yaml;
    INFO(described);
    for (const Unit* unit : job.units()) {
      CHECK(work_of({unit->input_gradient, unit->weight_gradient}) == work_of({unit->backward}));
      // Each forward GEMM has one of its size in each half.
      const bool again = job.config.recompute == Recompute::full && unit != &job.model.output;
      CHECK(job.flops_of(unit->weight_gradient) == job.flops_of(unit->forward));
      CHECK(job.flops_of(unit->input_gradient) == (again ? 2 : 1) * job.flops_of(unit->forward));
    }
  }
}

TEST_CASE("between the two halves a layer keeps its projections' inputs and their outputs' gradients") {
  // To queries, keys and values; from the heads; to gate and up; and back down.
  const double widths = (hidden + 12 * 32) + (hidden + hidden) + (hidden + 2 * 512) + (512 + hidden);
  CHECK(Trained{"model: " + grouped_queries}.model.kinds[0].weight_gradient_bytes == 2 * tokens * widths);
}

TEST_CASE("training and serving agree on a model's parameters, its forward GEMMs and its cache") {
  struct Case {
    std::string model;
    int tp;
    /// On one rank. The layers' matrices in all, and those that one token meets.
    double matrices;
    double active;
    /// Of one layer.
    double norms;
    double cached;
  };
  const double mlp = 3 * hidden * 512;
  const double grouped = 4 * (hidden * 12 * 32 + hidden * hidden + mlp);
  const double latent =
      4 * (hidden * (96 + 64 + 16) + 96 * 8 * 32 + 64 * 8 * (16 + 32) + hidden * hidden + mlp);
  const double unrouted = 4 * 4 * hidden * hidden + mlp + 3 * (hidden * 8 + 3 * hidden * 128);
  const double expert = 3 * hidden * 64;
  for (const Case& each : {Case{grouped_queries, 1, grouped, grouped, 2 * hidden, 2 * 2 * 32},
                           Case{grouped_queries, 2, grouped / 2, grouped / 2, 2 * hidden, 2 * 32},
                           Case{with_latent, 1, latent, latent, 2 * hidden + 96 + 64, 64 + 16},
                           Case{with_experts, 1, unrouted + 3 * 8 * expert, unrouted + 3 * 2 * expert,
                                2 * hidden, 2 * 8 * 32}}) {
    const std::string yaml = "model: " + each.model + ", parallel: {tp: " + std::to_string(each.tp) + "}";
    INFO(yaml);
    const double table = vocab * hidden / each.tp;
    const double flops = 2 * tokens * (each.active + table);

    const Trained job{yaml, each.tp};
    double parameters = 0;
    double trained_flops = 0;
    for (const Unit* unit : job.units()) {
      parameters += unit->parameters.total();
      trained_flops += job.flops_of(unit->forward);
    }
    CHECK(parameters == each.matrices + 2 * table + 4 * each.norms + hidden);
    CHECK(trained_flops == flops);

    double weight_bytes = 0;
    double kv_bytes = 0;
    double served_flops = 0;
    for (const ForwardUnit& unit :
         forward_pass(served(yaml), h100(), 0, {.tokens = tokens, .answers = tokens})) {
      weight_bytes += unit.repeats * unit.weight_bytes;
      kv_bytes += unit.repeats * unit.cache.full_bytes;
      for (const ForwardStep& step : unit.steps) {
        const auto* kernel = std::get_if<gpu::Kernel>(&step.work);
        served_flops += kernel == nullptr ? 0 : unit.repeats * gemm_flops(*kernel);
      }
    }
    // Serving leaves out the norms' weights.
    CHECK(weight_bytes == 2 * (each.matrices + 2 * table));
    CHECK(kv_bytes == 2 * 4 * each.cached);
    CHECK(served_flops == flops);
  }
}

/// All that a file in parts/ would hold for attention over the last 100 keys, in every second layer.
PartKind windowed_part() {
  return {.applies = [](const catalog::ModelShape& /*model*/, PartPlace place,
                        int layer) { return place == PartPlace::mixer && layer % 2 == 1; },
          .describe =
              [](PartWriter& out) {
                const auto window = [](const catalog::ModelShape& /*model*/, gpu::Attention kernel) {
                  kernel.seq_kv = std::min<std::int64_t>(kernel.seq_kv, 100);
                  kernel.causal = false;
                  return gpu::Kernel{kernel};
                };
                add_stream_norm(out);
                out.linear({out.rank().tokens, 256, 10L * 32, Linear::Split::column});
                attend(out, {8, 1, 32, 32, 9L * 32, 2L * 32, window});
                add_residual(out);
              },
          .precedence = 1};
}

TEST_CASE("one new part reaches training, serving and the KV cache") {
  std::vector<PartKind> parts = part_kinds();
  parts.push_back(windowed_part());
  const std::array keys{tokens, 100};

  const Trained job{"model: " + grouped_queries, 1, parts};
  REQUIRE(job.model.kind_of_layer == std::vector{0, 1, 0, 1});
  ServeConfig config = served("model: " + grouped_queries);
  config.layers = list_layers(config.model, parts);
  const std::vector<ForwardUnit> units =
      forward_pass(config, h100(), 0, {.decodes = 1, .decode_keys = tokens});
  REQUIRE(units.size() == 2);

  for (const int kind : {0, 1}) {
    std::vector<std::int64_t> trained_keys;
    for (const Op& op : work_of({job.model.kinds[kind].forward, job.model.kinds[kind].backward})) {
      if (const auto* attention = std::get_if<gpu::Attention>(&job.script.kernels[op.index].kernel())) {
        trained_keys.push_back(attention->seq_kv);
      }
    }
    CHECK(trained_keys == std::vector<std::int64_t>(2, keys[kind]));
    REQUIRE(units[kind].steps.size() == 1);
    CHECK(std::get<gpu::Attention>(std::get<gpu::Kernel>(units[kind].steps[0].work)).seq_kv == keys[kind]);
    CHECK(units[kind].repeats == 2);
    // Two bytes, for a key and a value of 32, in two KV heads or in one.
    CHECK(units[kind].cache.full_bytes == 2 * 2 * 32 * (2 - kind));
  }
}

} // namespace
} // namespace rackcast::workload
