#include "sim/settings/yaml.h"
#include "tests/support/imported_jobs.h"
#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

const std::string small_launch =
    "python pretrain_gpt.py --num-layers 8 --hidden-size 1024 --num-attention-heads 8 "
    "--seq-length 512 --micro-batch-size 2 --vocab-size 1000 ";

std::string job_file(const std::string& path) {
  return read_text_file(source_path(path), 1);
}

doctest::String weighty_of(const ImportedText& imported) {
  std::string lines;
  for (const formats::TrainingJob::Ignored& each : imported.job.could_change_time) {
    lines += fmt::format("{}:{};", each.position.line, each.setting);
  }
  return lines.c_str();
}

doctest::String assumed_by(const ImportedText& imported) {
  std::string lines;
  for (const std::string& assumption : imported.scenario.assumptions) {
    lines += assumption + "\n";
  }
  return lines.c_str();
}

doctest::String refusal_of(const std::string& text, const formats::JobHints& hints = {}) {
  return message_of([&] { import_text(text, hints); });
}

TEST_CASE("an imported script runs as the scenario that one would write for it") {
  // 4 nodes of 8 GPUs; the batch is 2 x 32 / tp 2. The model is Megatron's default: GPT with dropout.
  const ImportedText imported = import_text(job_file("tests/fixtures/jobs/launch.sbatch"));
  const Result written = run(R"(
cluster: {node: dgx-h100, nodes: 4}
jobs:
  - train:
      model: {layers: 8, hidden: 1024, heads: 8, vocab: 32000, norm: layer, bias: true, dropout: true,
              tied_embeddings: true, learned_positions: 1024}
      seq_len: 1024
      global_batch: 32
      parallel: {tp: 2, pp: 2, virtual_stages: 2, layers_per_stage: [1, 2, 2, 3], sequence_parallel: false}
)");
  CHECK(run(to_yaml(imported.scenario.document)).number("jobs.0.step_time_s") ==
        written.number("jobs.0.step_time_s"));
  CHECK(weighty_of(imported) == "29:NCCL_PROTO=simple;");
  CHECK(imported.job.harmless == std::vector<std::string>{"--data-path", "--load"});
  CHECK(assumed_by(imported) == doctest::Contains("$SIZE"));
}

TEST_CASE("absent arguments take Megatron's defaults") {
  const auto [job, scenario] = import_text(
      small_launch + "--swiglu --num-experts 4 --tensor-model-parallel-size 2 --sequence-parallel");
  // Two thirds of 4 x 1024 is 2730, which is cut to a multiple of 64. A node's 8 GPUs make 4 replicas.
  CHECK(scenario.config.model.ffn_width() == 2688);
  CHECK(scenario.config.model.top_k == 2);
  CHECK(scenario.config.precision == Precision::fp32);
  CHECK(scenario.config.experts.gemm == workload::ExpertGemm::separate);
  CHECK(!scenario.config.framework.overlap.gradients);
  CHECK(scenario.layout.zero_stage == 0);
  CHECK(scenario.layout.expert_tp == 2);
  CHECK(scenario.layout.global_batch() == 2 * 4);
  CHECK(import_text(small_launch + "--bf16").scenario.config.framework.fp32_gradients);
  CHECK(!import_text(small_launch + "--fp16").scenario.config.framework.fp32_gradients);
}

TEST_CASE("layers are dealt to a pipeline as Megatron deals them") {
  const auto bounds = [](const std::string& more) {
    return import_text(small_launch + "--global-batch-size 64 --pipeline-model-parallel-size " + more)
        .scenario.layout.chunk_bounds;
  };
  CHECK(bounds("2 --num-layers-per-virtual-pipeline-stage 2") == std::vector{0, 2, 4, 6, 8});
  CHECK(bounds("4 --decoder-first-pipeline-num-layers 1 --decoder-last-pipeline-num-layers 1") ==
        std::vector{0, 1, 4, 7, 8});
  // With the embedding and the loss there are 10, so 2 in each of 5 stages.
  CHECK(bounds("5 --account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split") ==
        std::vector{0, 1, 3, 5, 7, 8});
  CHECK(bounds("2 --pipeline-model-parallel-layout 'Et*3|(tt|)*2t,L'") == std::vector{0, 3, 5, 7, 8});
  CHECK(refusal_of(small_launch + "--pipeline-model-parallel-size 3") ==
        doctest::Contains("cannot deal 8 layers"));
}

TEST_CASE("patterns of layers are read as Megatron reads them") {
  const auto model = [](const std::string& more) {
    return import_text(small_launch + more).scenario.config.model;
  };
  const catalog::ModelShape alternating =
      model("--num-experts 4 --moe-layer-freq 2 --window-size 127,0 --window-attn-skip-freq 4");
  for (int layer = 0; layer < 8; ++layer) {
    CHECK(alternating.has_experts(layer) == (layer % 2 == 0));
    CHECK((alternating.mixer_of(layer) == catalog::Mixer::full) == (layer == 3 || layer == 7));
  }
  CHECK(alternating.sliding_window == 127 + 1);
  CHECK(model("--num-experts 4 --moe-layer-freq '([0]*3+[1]*5)'").dense_layers == 3);
  CHECK(model("--num-experts 4 --deepspeed").top_k == 1);
  CHECK(!model("--num-experts 4 --deepspeed").has_experts(0));
  CHECK(refusal_of(small_launch + "--decoder-seq-length 128") == doctest::Contains("not simulated"));
  CHECK(model("--hybrid-layer-pattern M-M*-").layers == 5);
  CHECK(refusal_of(small_launch + "--num-experts 4 --moe-layer-freq '[0]*3'") ==
        doctest::Contains("each of the 8 layers"));
}

TEST_CASE("a value that a script leaves open is refused with its line, until it is defined") {
  const std::string launch = small_launch + "--tensor-model-parallel-size $TP\n";
  for (const std::string setting : {"\nTP=$(nproc)\n", "TP=1\nif [ -f big ]; then TP=2; fi\n", "\n"}) {
    INFO(setting);
    CHECK(refusal_of(setting + launch) == doctest::Contains("job:2"));
    CHECK(refusal_of(setting + launch) == doctest::Contains("--define TP=VALUE"));
    CHECK(import_text(setting + launch, {.defines = {{"TP", "4"}}}).scenario.layout.tp == 4);
  }
  CHECK(refusal_of(small_launch + "$(cat more)") == doctest::Contains("the list of arguments"));
  CHECK(refusal_of("[ $MODE = a ] && X=--bf16\n" + small_launch + "$X") ==
        doctest::Contains("--define MODE=VALUE"));
  CHECK(refusal_of(small_launch + "\\\n# --fp16 \\\n--bf16") == doctest::Contains("job:3"));
  CHECK(refusal_of("for T in 1 2; do\n" + small_launch + "--context-parallel-size $T\ndone") ==
        doctest::Contains("another job"));
  CHECK(refusal_of(small_launch, {.defines = {{"TPP", "2"}}}) == doctest::Contains("'TPP' is neither"));
  CHECK(refusal_of(small_launch + "\\\n--tensor-model-parallel-size 3", {.nodes = 3}) ==
        doctest::Contains("job:2"));
}

TEST_CASE("arguments are found however a script hands them over, and keep their lines") {
  const std::string model = "A=('--num-layers 8' '--hidden-size 1024' '--num-attention-heads 8' --odd)\n"
                            "B='--seq-length 512 --micro-batch-size 2 --vocab-size 1000'\n"
                            "python convert.py --target-tensor-model-parallel-size 2\n";
  for (const std::string launch :
       {R"(python pretrain_gpt.py "${A[@]}" $B)", R"(eval "python pretrain_gpt.py ${A[*]} $B")",
        "sbatch <<END\nsrun python pretrain_gpt.py ${A[@]} $B\nEND\n"}) {
    INFO(launch);
    const ImportedText imported = import_text(model + launch);
    CHECK(imported.scenario.config.model.layers == 8);
    CHECK(weighty_of(imported) == "1:--odd;");
  }
  const std::string yaml =
      "MODEL_ARGS:\n  --num-layers: ${L}\n  --hidden-size: 1024\n  --num-attention-heads: 8\n  --swiglu: "
      "false\n"
      "  --seq-length: 512\n  --micro-batch-size: 2\n  --vocab-size: 1000\n  --bf16: true\n";
  CHECK(refusal_of(yaml) == doctest::Contains("job:2: --num-layers needs $L"));
  const workload::TrainConfig config = import_text(yaml, {.defines = {{"L", "4"}}}).scenario.config;
  CHECK(config.precision == Precision::bf16);
  CHECK(!config.model.gated_mlp);
}

TEST_CASE("a log's list of arguments is read") {
  const ImportedText imported = import_text(job_file("tests/fixtures/jobs/megatron.txt"));
  const workload::TrainConfig& config = imported.scenario.config;
  CHECK(imported.scenario.nodes == 16 / 8);
  CHECK(imported.scenario.layout.chunk_bounds == std::vector{0, 3, 8});
  CHECK(imported.scenario.layout.ep == 8);
  CHECK(config.model.vocab == 50000);
  CHECK(config.model.kv_head_count() == 16);
  CHECK(config.model.dense_layers == 1);
  CHECK(!config.model.bias);
  CHECK(!config.model.dropout);
  CHECK(config.scaling == workload::Scaling::blockwise);
  CHECK(config.recomputed_parts == std::vector{catalog::Module::moe_act, catalog::Module::layernorm});
  CHECK(config.framework.graphed_parts == std::vector{catalog::Module::attn, catalog::Module::moe_router});
  CHECK(!config.framework.overlap.parameters);
  CHECK(weighty_of(imported) == "0:the default of moe-permute-fusion;18:--deterministic-mode;");
  const std::string whole = job_file("tests/fixtures/jobs/megatron.txt");
  CHECK(refusal_of(whole.substr(0, whole.find("swiglu"))) == doctest::Contains("the log ends within"));
}

TEST_CASE("a torchtitan config gives its size, its sharding and its stages") {
  const std::string text = job_file("scenarios/jobs/torchtitan.toml");
  const scenario::ImportedScenario flat = import_text(text).scenario;
  CHECK(flat.nodes == 2 * 16 / 8);
  CHECK(flat.layout.dense.shards == 16);
  CHECK(flat.layout.global_batch() == 2 * 32);
  CHECK(flat.config.recompute == workload::Recompute::per_operator);
  CHECK(flat.config.scaling == workload::Scaling::current);
  CHECK(flat.config.framework.fused_pointwise);
  // 32 layers and the two ends make 34 for 4 chunks: 9, 9, 8 and 8, less the ends.
  const scenario::ImportedScenario piped =
      import_text(text, {.defines = {{"parallelism.pipeline_parallel_degree", "2"},
                                     {"parallelism.pipeline_parallel_schedule", "Interleaved1F1B"},
                                     {"training.local_batch_size", "4"},
                                     {"training.global_batch_size", "256"}}})
          .scenario;
  CHECK(piped.layout.chunk_bounds == std::vector{0, 8, 17, 25, 32});
  CHECK(piped.layout.micro_batch == 1);
  CHECK(piped.config.parallel.pipeline_rounds == 256 / (4 * 32));
  CHECK(refusal_of("[model]\nflavor = \"9B\"") == doctest::Contains("job:2"));
  CHECK(refusal_of("[model]\n\nflavor = 8B") == doctest::Contains("job:3"));
}

TEST_CASE("a DeepSpeed config's three batch settings complete each other") {
  const auto layout = [](const std::string& settings, std::optional<int> nodes) {
    return import_text("// A comment\n{" + settings + "}",
                       {.model = Node::scalar("gpt2-large"), .nodes = nodes})
        .scenario.layout;
  };
  CHECK(
      layout(
          R"("train_batch_size": 96, "train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 3)",
          {})
          .gpus() == 96 / 6);
  CHECK(layout(R"("train_batch_size": 96, "gradient_accumulation_steps": 3)", 2).micro_batch ==
        96 / (16 * 3));
  CHECK(layout(R"("train_batch_size": 96, "train_micro_batch_size_per_gpu": 2)", 2).micro_batches ==
        96 / (16 * 2));
  const ImportedText imported = import_text(job_file("scenarios/jobs/deepspeed.json"), {.nodes = 2});
  CHECK(imported.scenario.layout.global_batch() == 2 * 4 * 16);
  CHECK(imported.scenario.config.host.optimizer == 1);
  CHECK(imported.scenario.config.framework.overlap.gradients);
  CHECK(assumed_by(imported) == doctest::Contains("--model"));
  CHECK(assumed_by(imported) == doctest::Contains("bf16.enabled is \"auto\""));
  CHECK(weighty_of(imported) == "12:zero_optimization.zero_quantized_gradients true;");
}

TEST_CASE("a job without a size gets the fewest nodes that hold it") {
  // 70 billion parameters at 16 bytes are 1,129 GB, which is 71 GB on each of 16 GPUs before any activations.
  const std::string text = "[model]\nflavor = \"70B\"\n[training]\nlocal_batch_size = 1\nseq_len = "
                           "8192\n[activation_checkpoint]\nmode = \"full\"";
  CHECK(import_text(text).scenario.nodes == 4);
  const ImportedText cramped = import_text(text, {.nodes = 1});
  CHECK(cramped.scenario.document.find("jobs.0.train.check_memory")->text() == "false");
  CHECK(assumed_by(cramped) == doctest::Contains("seems to need"));
  CHECK(import_text(text, {}, {.gpu = Node::scalar("h200-sxm")}).scenario.node == "dgx-h200");
}

} // namespace
} // namespace rackcast
