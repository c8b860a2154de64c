#include "tests/models/workload/served_jobs.h"
#include "tests/support/temporary_folder.h"

#include <fmt/core.h>

namespace rackcast::workload {
namespace {

using doctest::Contains;

/// The small model's layers have 4 x 256 x 256 weights in attention, and 3 x 256 x 512 in the MLP.
constexpr double attention_weights = 4 * 4 * 256 * 256;
constexpr double mlp_weights = 4 * 3 * 256 * 512;
constexpr double layer_weights = attention_weights + mlp_weights;

double layers_bytes(const JobOnGpu& job) {
  return job.sizing().weight_bytes - 2 * 2 * hidden * vocab;
}

/// A job whose model is the small one, as a folder with a config.json and perhaps an hf_quant_config.json.
JobOnGpu checkpoint_job(const std::string& stated, const std::string& keys = "",
                        const std::string& gpu = "b200") {
  const TemporaryFolder folder;
  const bool beside = stated.starts_with(R"({"quantization":)");
  if (beside) {
    std::ignore = folder.write("hf_quant_config.json", stated);
  }
  const std::string path = folder.write(
      "config.json",
      R"({"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 256, "num_attention_heads": 8,
          "intermediate_size": 512, "vocab_size": 1024, "quantization_config": )" +
          (beside ? "null" : stated) + "}");
  return JobOnGpu{"model: " + path + keys, gpu};
}

std::string compressed_tensors(const std::string& weights, const std::string& activations) {
  return fmt::format(R"({{"quant_method": "compressed-tensors", "config_groups": {{"group_0":
                        {{"weights": {}, "input_activations": {}}}}}}})",
                     weights, activations);
}

const std::string fp8_blocks = R"({"quant_method": "fp8", "weight_block_size": [128, 128]})";

TEST_CASE("narrow weights take their own bytes and their scales'") {
  for (const auto& [keys, bytes] : {std::pair{"weights: fp8", 1.0},
                                    {"weights: int8", 1.0},
                                    {"weights: int4", 0.5 + 2.0 / 128},
                                    {"weights: int4, precision: fp8", 0.5 + 2.0 / 128},
                                    {"weights: fp4", 0.5 + 1.0 / 16},
                                    {"precision: fp4", 0.5 + 1.0 / 16},
                                    {"precision: mxfp4", 0.5 + 1.0 / 32}}) {
    CHECK(layers_bytes(JobOnGpu{fmt::format("model: {}, {}", small_model(""), keys), "b200"}) ==
          near(bytes * layer_weights));
  }
}

TEST_CASE("weights that are no narrower than the precision are refused") {
  const auto refusal = [](const std::string& keys) {
    return message_of([&] { std::ignore = JobOnGpu{keys}; });
  };
  CHECK(refusal("model: llama3-8b, precision: fp8, weights: int8") == Contains("no narrower"));
  CHECK(refusal("model: llama3-8b, precision: fp4, weights: mxfp4") == Contains("no narrower"));
  CHECK(refusal("model: llama3-8b, precision: mxfp4, weights: int4") == Contains("already stores"));
  CHECK(refusal("model: resnet-50, weights: int4") == Contains("ResNet"));
}

TEST_CASE("MXFP4 is for the routed experts, padded, and multiplied in FP8 on Blackwell") {
  const auto format = [](const std::string& gpu, const Linear& linear) {
    const JobOnGpu job{"model: gpt-oss-20b, precision: mxfp4", gpu};
    return linear_format(job.config, job.gpu, linear, PartPlace::feed_forward);
  };
  const Linear up{.inputs = 2880, .outputs = 720, .pieces = {360, 360}, .experts = 32};
  const Linear down{.inputs = 360, .outputs = 2880, .experts = 32};
  const auto sides = [](const LinearFormat& stored) {
    return std::pair<int, int>{stored.inputs, stored.outputs};
  };
  CHECK(format("h100-sxm5", up).gemm == Precision::bf16);
  CHECK(format("b200", up).gemm == Precision::fp8);
  CHECK(format("b200", up).weight_bytes == 0.5 + 1.0 / 32);
  CHECK(sides(format("h100-sxm5", up)) == std::pair{2880, 2 * 384});
  CHECK(sides(format("a100-sxm4-80gb", up)) == std::pair{3072, 2 * 384});
  CHECK(sides(format("b200", up)) == std::pair{3072, 2 * 512});
  CHECK(sides(format("b200", down)) == std::pair{512, 3072});
  const LinearFormat dense = format("b200", {.inputs = 2880, .outputs = 2880});
  CHECK((dense.gemm == Precision::bf16 && dense.weight_bytes == 2 && dense.outputs == 2880));
}

TEST_CASE("FP8 blocks are scaled in the main loop before Blackwell") {
  const auto in_loop = [](const std::string& keys, const std::string& gpu) {
    const JobOnGpu job{keys, gpu};
    return linear_format(job.config, job.gpu, {}, PartPlace::mixer).scaled_in_loop;
  };
  CHECK(in_loop("model: deepseek-v3, precision: fp8", "h200-sxm"));
  CHECK_FALSE(in_loop("model: deepseek-v3, precision: fp8", "b200"));
  CHECK_FALSE(in_loop("model: deepseek-v3", "h200-sxm"));
  CHECK_FALSE(in_loop("model: llama3-8b, precision: fp8", "h200-sxm"));
}

TEST_CASE("a checkpoint's quantization_config gives the precision and the weights") {
  const auto check = [](const std::string& stated, Precision gemm, double bytes) {
    CAPTURE(stated);
    const JobOnGpu job = checkpoint_job(stated);
    CHECK(job.config.precision == gemm);
    CHECK(layers_bytes(job) == near(bytes * layer_weights, 1e-9));
  };
  check(fp8_blocks, Precision::fp8, 1 + 4.0 / (128 * 128));
  check(R"({"quant_method": "fp8", "weight_block_size": [1, 64]})", Precision::fp8, 1 + 4.0 / 64);
  check(R"({"quant_method": "awq", "bits": 4, "group_size": 64})", Precision::bf16, 0.5 + 2.5 / 64);
  check(R"({"quant_method": "gptq", "bits": 4, "group_size": -1})", Precision::bf16, 0.5);
  check(R"({"quant_method": "gptq", "bits": 8, "group_size": 32})", Precision::bf16, 1 + 2.0 / 32);
  check(R"({"quant_method": "bitsandbytes", "load_in_4bit": true})", Precision::bf16, 0.5 + 4.0 / 64);
  check(R"({"quant_method": "mxfp4"})", Precision::bf16, 0.5 + 1.0 / 32);
  check(R"({"quant_method": "modelopt", "quant_algo": "NVFP4"})", Precision::fp4, 0.5 + 1.0 / 16);
  check(R"({"quantization": {"quant_algo": "W4A8_AWQ", "group_size": 128}})", Precision::fp8,
        0.5 + 2.0 / 128);
  const std::string int8 = R"({"num_bits": 8, "type": "int"})";
  check(compressed_tensors(int8, int8), Precision::int8, 1);
  check(compressed_tensors(R"({"num_bits": 4, "type": "int", "group_size": 32})", "null"), Precision::bf16,
        0.5 + 2.0 / 32);
}

TEST_CASE("modules that most layers leave unconverted stay in 16 bits") {
  const auto bytes = [](const std::string& ignored) {
    return layers_bytes(checkpoint_job(R"({"quant_method": "fp8", "ignored_layers": [)" + ignored + "]}"));
  };
  CHECK(bytes(R"("re:.*self_attn.*")") == near(layer_weights + attention_weights));
  CHECK(bytes(R"("re:.*mlp\\.(gate|up|down)_proj.*")") == near(layer_weights + mlp_weights));
  CHECK(bytes(R"("model.layers.0.mlp*", "model.layers.1.mlp*", "model.layers.3.mlp*")") ==
        near(layer_weights + mlp_weights));
  CHECK(
      bytes(
          R"("lm_head", "model.layers.0.self_attn", "*.mlp.gate", "*.self_attn.q_norm", "visual.*.attn", "")") ==
      near(layer_weights));
}

TEST_CASE("a job's keys win over its checkpoint, and a GPU without the arithmetic keeps the narrow weights") {
  const auto caveat = [](const JobOnGpu& job) {
    return doctest::String{format_caveats(job.config, job.gpu).at(0).c_str()};
  };
  const JobOnGpu widened = checkpoint_job(fp8_blocks, ", precision: bf16");
  CHECK(layers_bytes(widened) == near(2 * layer_weights));
  CHECK(caveat(widened) == Contains("as the job says"));
  const JobOnGpu on_a100 = checkpoint_job(fp8_blocks, "", "a100-sxm4-80gb");
  CHECK((on_a100.config.precision == Precision::bf16 && on_a100.config.weights == StoredWeights::fp8));
  CHECK(caveat(on_a100) == Contains("has no fp8 arithmetic"));
  const JobOnGpu in_half = checkpoint_job(R"({"quant_method": "awq"})", ", precision: fp16");
  CHECK((in_half.config.precision == Precision::fp16 && in_half.config.weights == StoredWeights::int4));
  CHECK(format_caveats(in_half.config, in_half.gpu).empty());
  CHECK(caveat(checkpoint_job(R"({"quant_method": "gptq", "bits": 3})")) ==
        Contains("gptq in 3 bits, which is not known"));
  CHECK(message_of([] { checkpoint_job(R"("fp8")"); }) == Contains("should be a mapping"));
}

TEST_CASE("the cache's format is the job's, the checkpoint's or the engine's") {
  const auto cache = [](const std::string& keys) {
    return JobOnGpu{"model: llama3-8b, precision: fp8, " + keys}.config.kv_precision;
  };
  CHECK(cache("kv_precision: auto") == Precision::fp8);
  CHECK(cache("engine: vllm, kv_precision: default") == Precision::bf16);
  CHECK(cache("engine: sglang") == Precision::bf16);
  CHECK(cache("engine: sglang, kv_precision: fp8") == Precision::fp8);
  const std::string with_scales = R"({"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}})";
  CHECK(checkpoint_job(fp8_blocks).config.kv_precision == Precision::bf16);
  CHECK(checkpoint_job(with_scales, ", engine: vllm").config.kv_precision == Precision::fp8);
  CHECK(checkpoint_job(with_scales, ", kv_precision: bf16").config.kv_precision == Precision::bf16);
}

} // namespace
} // namespace rackcast::workload
