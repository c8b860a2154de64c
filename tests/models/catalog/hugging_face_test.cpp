#include "models/catalog/model_shape.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace rackcast::catalog {
namespace {

ModelShape model_in_fixture(const std::string& name) {
  return read_model(Node::scalar(source_path("tests/fixtures/hugging_face/" + name)), Catalog{});
}

TEST_CASE("a GPT-2 config.json gives learned positions, dropout and the usual MLP") {
  const ModelShape model = model_in_fixture("gpt2.json");
  CHECK(std::array{model.layers, model.hidden, model.heads, model.vocab} == std::array{3, 96, 6, 500});
  CHECK(model.ffn_width() == 4 * 96);
  CHECK(model.learned_positions == 200);
  CHECK(model.seq_len == 200);
  CHECK(model.norm == NormKind::layer);
  CHECK((model.dropout && model.bias && model.tied_embeddings && !model.gated_mlp));
}

TEST_CASE("a BERT config.json gives an encoder, with a row for each position and token type") {
  const ModelShape model = model_in_fixture("bert.json");
  CHECK(model.family == ModelFamily::encoder);
  CHECK(model.ffn_width() == 160);
  CHECK(model.learned_positions == 120 + 3);
  CHECK(model.seq_len == 120);
  CHECK_FALSE(model.dropout);
}

TEST_CASE("a DeepSeek config.json gives latent attention, and its shared experts as one") {
  const ModelShape model = model_in_fixture("deepseek.json");
  CHECK(model.query_dim() == 24 + 8);
  CHECK(std::array{model.latent.kv_rank, model.latent.query_rank, model.latent.rope_dim,
                   model.latent.value_dim} == std::array{40, 56, 8, 16});
  CHECK(std::array{model.experts, model.top_k, model.dense_layers} == std::array{12, 4, 2});
  CHECK(model.expert_ffn_hidden == 80);
  CHECK(model.shared_ffn_hidden == 3 * 80);
  CHECK(model.gated_mlp);
}

ModelShape model_in_json(const std::string& keys) {
  const TemporaryFolder folder;
  return read_model(Node::scalar(folder.write("config.json", "{" + keys + "}")), Catalog{});
}

/// The first letter of each layer's mixer, in capitals where the layer has experts.
std::string layer_letters(const std::string& keys) {
  const ModelShape model = model_in_json(keys);
  std::string letters;
  for (int layer = 0; layer < model.layers; ++layer) {
    const char letter =
        model.mixer_of(layer) == Mixer::sparse_shared ? 'r' : name_of(model.mixer_of(layer))[0];
    letters += static_cast<char>(model.has_experts(layer) ? letter - 'a' + 'A' : letter);
  }
  return letters;
}

TEST_CASE("a missing key takes its class's default, and a null one has none") {
  const ModelShape qwen = model_in_json(R"("model_type": "qwen3", "hidden_size": 1024)");
  CHECK(qwen.query_dim() == 128);
  CHECK(qwen.ffn_width() == 22016);
  CHECK(model_in_json(R"("model_type": "mistral")").kv_head_count() == 8);
  CHECK(model_in_json(R"("model_type": "mistral")").sliding_window == 4096);
  CHECK(model_in_json(R"("model_type": "mistral", "sliding_window": null)").sliding_window == 0);
  CHECK(model_in_json(R"("model_type": "deepseek_v3", "q_lora_rank": null)").latent.query_rank == 0);
  CHECK(model_in_json(R"("model_type": "deepseek_v3")").router_group_top_k == 4);
}

TEST_CASE("each class's rule, or the file's list, says what its layers are") {
  for (const auto& [keys, letters] :
       {std::pair{R"("gpt_oss")", "SFSFSF"},
        {R"("gemma3_text")", "sssssf"},
        {R"("gemma3_text", "sliding_window_pattern": 3)", "ssfssf"},
        {R"("qwen2", "sliding_window": 64)", "ffffff"},
        {R"("qwen2", "use_sliding_window": true, "max_window_layers": 4)", "ffffss"},
        {R"("qwen3_moe", "mlp_only_layers": [0, 4])", "fFFFfF"},
        {R"("qwen3_moe", "decoder_sparse_step": 3)", "ffFffF"},
        {R"("qwen3_next")", "GGGFGG"},
        {R"("llama4_text", "interleave_moe_layer_step": 2)", "cCcFcC"},
        {R"("deepseek_v3", "first_k_dense_replace": 1, "moe_layer_freq": 2)", "ffFfFf"},
        {R"("glm_moe_dsa", "index_topk_freq": 3)", "ssrRSR"},
        {R"("minimax", "attn_type_list": [0, 0, 1, 0, 0, 1])", "LLFLLF"},
        {R"("kimi_linear", "linear_attn_config": {"kda_layers": [1, 2, 4]})", "kKFKFF"},
        {R"("nemotron_h", "hybrid_override_pattern": "M-M*ME")", "mnmfmN"}}) {
    CHECK(layer_letters(std::string{R"("num_hidden_layers": 6, "model_type": )"} + keys) == letters);
  }
}

TEST_CASE("a base's router groups stay only while they suit the experts") {
  const auto groups = [](std::string_view yaml) {
    return read_model(parse_yaml(yaml, {"in.yaml", {}}), Catalog{}).router_groups;
  };
  CHECK(groups("{base: deepseek-v3, experts: 64}") == 8);
  CHECK(groups("{base: deepseek-v3, experts: 12}") == 0);
  CHECK(message_of([&] { groups("{base: deepseek-v3, experts: 12, router_groups: 8}"); }) ==
        doctest::Contains("equal groups"));
  CHECK(message_of([&] { groups("{base: deepseek-v3, experts: 4}"); }) ==
        doctest::Contains("top_k 8 is more"));
}

TEST_CASE("a nested language model is read, and what surrounds it is noted") {
  const ModelShape model = model_in_json(
      R"("model_type": "qwen3_vl", "tie_word_embeddings": true, "vision_config": {"hidden_size": 8},
      "quantization_config": {"quant_method": "awq"}, "text_config": {"hidden_size": 512, "num_nextn_predict_layers": 2})");
  CHECK(model.hidden == 512);
  CHECK(model.tied_embeddings);
  CHECK(model.mtp_layers == 2);
  CHECK(model.quantization == "awq");
  CHECK(model.left_out == std::vector<std::string>{"vision tower"});
}

TEST_CASE("Gemma 4's layers without a window have their own heads, however the file gives them") {
  for (const std::string keys :
       {R"("global_head_dim": 64, "num_global_key_value_heads": 1)",
        R"("per_layer_config": {"1": {"head_dim": 64, "num_key_value_heads": 1}})"}) {
    const ModelShape model =
        model_in_json(R"("model_type": "gemma4_text", "num_hidden_layers": 2, "attention_k_eq_v": true,
        "hidden_size_per_layer_input": 0, )" +
                      keys);
    const AttentionHeads sliding = model.heads_of(model.mixer_of(0));
    const AttentionHeads full = model.heads_of(model.mixer_of(1));
    CHECK(std::array{sliding.kv_heads, sliding.head_dim, full.kv_heads, full.head_dim} ==
          std::array{4, 256, 1, 64});
  }
}

TEST_CASE("a key that asks for what is not simulated is refused where it stands") {
  for (const auto& [keys, why] :
       {std::pair{R"("model_type": "llama", "add_cross_attention": true)",
                  "config.json:1:48: add_cross_attention"},
        {R"("model_type": "gemma4_text")", "default for hidden_size_per_layer_input"},
        {R"("model_type": "llama", "layer_types": ["full_attention"])", "has 1 entries for 32 layers"},
        {R"("model_type": "llama", "num_hidden_layers": 1, "layer_types": ["linear_attention"])",
         "is not simulated"},
        {R"("model_type": "llama", "num_hidden_layers": 1, "layer_types": ["sliding_attention"])",
         "give sliding_window"},
        {R"("model_type": "qwen3_moe", "decoder_sparse_step": 0)", "config.json:1:52"},
        {R"("model_type": "llama", "num_hidden_layers": 5000)", "from 1 to 4,096"},
        {R"("hidden_size": 64)", "model_type must be given"}}) {
    CHECK(message_of([json = keys] { model_in_json(json); }) == doctest::Contains(why));
  }
}

} // namespace
} // namespace rackcast::catalog
