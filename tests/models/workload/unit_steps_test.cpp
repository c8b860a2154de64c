#include "models/collective/expert_exchange.h"
#include "models/workload/training/roles.h"
#include "tests/models/workload/small_models.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

/// The last layer of a job.
struct LastLayer : Trained {
  LastLayer(const std::string& shape, const std::string& keys, int gpus = 1)
      : Trained("model: " + shape + ", " + keys, gpus), unit(model.kinds.back()) {}

  /// The GEMMs of the backward pass beyond the two for each of the forward pass's.
  [[nodiscard]] double recomputed_flops() const {
    return flops_of(unit.backward) - 2 * flops_of(unit.forward);
  }

  Unit unit;
};

double saved_without(const std::string& shape, const std::string& recompute) {
  return LastLayer(shape, "recompute: none").unit.saved_bytes -
         LastLayer(shape, "recompute: " + recompute).unit.saved_bytes;
}

std::int64_t launches_in(const Block& block) {
  std::int64_t launches = 0;
  for (const Op& op : block) {
    launches += op.needs_launch() ? op.launches : 0;
  }
  return launches;
}

TEST_CASE("a recomputed MLP keeps its input, and runs its GEMMs again") {
  // It no longer keeps gate, up and their product, each 512 wide in 2 bytes.
  CHECK(saved_without(grouped_queries, "{parts: [mlp]}") == near(tokens * 3 * 512 * 2));
  CHECK(LastLayer(grouped_queries, "recompute: {parts: [mlp]}").recomputed_flops() ==
        near(2.0 * tokens * hidden * 3 * 512));
}

TEST_CASE("the cheap parts discard their outputs") {
  // The two norms' outputs; and the activation's for each token's 2 experts of 64.
  CHECK(saved_without(grouped_queries, "{parts: [layernorm]}") == near(2 * tokens * hidden * 2));
  CHECK(saved_without(with_experts, "{parts: [moe_act]}") == near(tokens * 2 * 64 * 2));
  CHECK(LastLayer(with_experts, "recompute: {parts: [layernorm, moe_act]}").recomputed_flops() == 0);
  // Queries, keys and values: 8 heads of 32 each. Of a key's 32, 16 are rotated and not projected.
  CHECK(saved_without(with_latent, "{parts: [mla_up_proj]}") == near(tokens * 3 * 8 * 32 * 2));
  CHECK(LastLayer(with_latent, "recompute: {parts: [mla_up_proj]}").recomputed_flops() ==
        near(2.0 * tokens * 8 * (96 * 32 + 64 * (16 + 32))));
}

TEST_CASE("recomputation per operator keeps every second product, and attention's output") {
  // Of wq, wk, wv, wo, w1, w3 and w2, it runs wk, wo and w3 again. Attention also keeps a sum for each head.
  for (const char* keys : {"recompute: per_operator", "recompute: selective, framework: torchtitan"}) {
    const LastLayer layer{grouped_queries, keys};
    CHECK(layer.recomputed_flops() == near(2.0 * tokens * hidden * (64 + 256 + 512)));
    CHECK(layer.unit.saved_bytes == near(tokens * (2 * (hidden + 256 + 64 + 256 + 512 + hidden) + 4 * 8)));
  }
}

TEST_CASE("offloaded parts take what their steps keep") {
  // Each of these keeps one tensor as wide as the model.
  for (const std::string part : {"attn_norm", "qkv_linear", "attn_proj", "mlp_norm"}) {
    CHECK(
        LastLayer(grouped_queries, "offload: {activations: {parts: [" + part + "]}}").unit.offloaded_bytes ==
        near(tokens * hidden * 2));
  }
  // The first GEMM keeps each copy of a token, and the activation its gate and up.
  CHECK(LastLayer(with_experts, "offload: {activations: {parts: [expert_fc1, moe_act]}}")
            .unit.offloaded_bytes == near(tokens * 2 * (hidden + 2 * 64) * 2));
}

TEST_CASE("adjacent parts make one CUDA graph") {
  const auto launches = [](const std::string& graphs) {
    return launches_in(LastLayer(grouped_queries, "framework: {cuda_graphs: " + graphs + "}").unit.forward);
  };
  // After attention come a norm, two GEMMs around an activation, and the residual sum.
  CHECK(launches("[attn]") == 1 + 5);
  CHECK(launches("[attn, mlp]") == 1 + 1);
  CHECK(launches("layer") == 1);
}

TEST_CASE("separate experts cost a launch each, and a fused kernel has no activation beside it") {
  const auto launches = [](const std::string& gemm) {
    return launches_in(LastLayer(with_experts, "experts: {gemm: " + gemm + "}").unit.forward);
  };
  CHECK(launches("separate") - launches("fused") == 8 * 3 - 2);
  CHECK(launches("grouped") > launches("fused"));
  CHECK(launches("grouped") < launches("separate"));
}

TEST_CASE("LoRA trains two thin matrices beside each projection, and finds no other weight's gradient") {
  const LastLayer whole{grouped_queries, "lora: {rank: 0}"};
  const LastLayer adapted{grouped_queries, "lora: {rank: 4}"};
  const double adapters = 4 * ((hidden + 384) + (256 + hidden) + (hidden + 1024) + (512 + hidden));
  CHECK(adapted.unit.frozen.total() == near(whole.unit.parameters.total()));
  CHECK(adapted.unit.parameters.total() - adapted.unit.frozen.total() == near(adapters));
  CHECK(adapted.flops_of(adapted.unit.weight_gradient) == near(2 * tokens * adapters));
  CHECK(adapted.flops_of(adapted.unit.backward) ==
        near(whole.flops_of(whole.unit.forward) + 4 * tokens * adapters));
  CHECK(adapted.model.input.weight_gradient.empty());
}

TEST_CASE("a capacity factor pads the experts' GEMMs, but not the model's FLOPs") {
  const LastLayer dropless{with_experts, "experts: {capacity_factor: 0}"};
  const LastLayer padded{with_experts, "experts: {capacity_factor: 1.5}"};
  CHECK(padded.flops_of(padded.unit.forward) - dropless.flops_of(dropless.unit.forward) ==
        near(0.5 * 2 * (2.0 * tokens) * hidden * 3 * 64));
  CHECK(padded.unit.flops == near(dropless.unit.flops));
}

TEST_CASE("tokens go out in FP8 and come back in BF16, in both passes") {
  const LastLayer layer{
      with_experts, "precision: fp8, parallel: {ep: 4}, experts: {dispatcher: deepep, fp8_dispatch: true}",
      4};
  for (const Block* pass : {&layer.unit.forward, &layer.unit.backward}) {
    std::vector<double> token_bytes;
    for (const Op& op : *pass) {
      if (op.kind == Op::Kind::collective && op.target == role::expert) {
        token_bytes.push_back(layer.script.calls[op.index].experts->token_bytes);
      }
    }
    // A scale of 4 bytes goes with each 128 elements.
    CHECK(token_bytes == std::vector{hidden + 4 * hidden / 128, 2 * hidden});
  }
}

} // namespace
} // namespace rackcast::workload
