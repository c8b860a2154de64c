// The model classes that are read, with their defaults as of transformers 5.27.

#include "models/catalog/hugging_face/hub_config.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

namespace rackcast::catalog {
namespace {

Mixer sliding_if(bool slides, const HubConfig& config) {
  const bool has_window = config.whole("sliding_window") > 0 && config.flag("use_sliding_window", true);
  return slides && has_window ? Mixer::sliding : Mixer::full;
}

Mixer always_full(const HubConfig& /*config*/, int /*layer*/) {
  return Mixer::full;
}

Mixer sliding_but_every_nth(const HubConfig& config, int layer) {
  return sliding_if((layer + 1) % config.whole("sliding_window_pattern", 1, 1) != 0, config);
}

Mixer sliding_from_layer(const HubConfig& config, int layer) {
  return sliding_if(layer >= config.whole("max_window_layers"), config);
}

Mixer alternately_sliding(const HubConfig& config, int layer) {
  return sliding_if(layer % 2 == 0 && layer < config.whole("max_window_layers"), config);
}

Mixer mimo_mixer(const HubConfig& config, int layer) {
  constexpr int period = 6;
  return sliding_if(layer > 0 && (layer + 1) % period != 0, config);
}

/// Llama 4's layers without rotary positions see every key.
Mixer chunked_with_rope(const HubConfig& config, int layer) {
  constexpr int usual_interval = 4;
  const bool rotary = (layer + 1) % config.whole("no_rope_layer_interval", usual_interval, 1) != 0;
  return rotary && config.whole("attention_chunk_size") > 0 ? Mixer::chunked : Mixer::full;
}

Mixer linear_but_every_nth(const HubConfig& config, int layer) {
  constexpr int usual_interval = 4;
  return (layer + 1) % config.whole("full_attention_interval", usual_interval, 1) != 0 ? config.type().linear
                                                                                       : Mixer::full;
}

Mixer alternately_linear(const HubConfig& config, int layer) {
  return layer % 2 == 1 ? config.type().linear : Mixer::full;
}

/// Its list counts layers from 1.
Mixer kimi_linear_mixer(const HubConfig& config, int layer) {
  constexpr int period = 4;
  const bool linear = config.find("kda_layers") != nullptr ? config.lists("kda_layers", layer + 1)
                                                           : layer == 0 || layer % period != 0;
  return linear ? Mixer::kda : Mixer::full;
}

constexpr std::string_view gated = "{gated_mlp: true}";
constexpr std::string_view gated_with_qkv_bias = "{gated_mlp: true, qkv_bias: true}";
constexpr std::string_view gated_with_qk_norm = "{gated_mlp: true, qk_norm: true}";
constexpr std::string_view gated_with_post_norms = "{gated_mlp: true, post_norms: true}";
constexpr std::string_view bert_like = "{family: encoder, norm: layer, bias: true}";

// The sizes are layers, hidden, ffn_hidden, heads, kv_heads, head_dim and vocab. `swa_kv_factor` is no key of
// theirs: that class multiplies the KV heads of its layers with a window.
// clang-format off
constexpr auto model_types = std::to_array<ModelType>({
    {"llama", {32, 4096, 11008, 32, 0, 0, 32000}, "", gated},
    {"llama4 llama4_text", {48, 5120, 8192, 40, 8, 128, 202048},
     "num_experts: 16, num_experts_per_tok: 1, n_shared_experts: 1, dense_intermediate_size: 16384, "
     "attention_chunk_size: 8192, use_qk_norm: true", gated, chunked_with_rope},
    {"mistral", {32, 4096, 14336, 32, 8, 0, 32000}, "sliding_window: 4096", gated},
    {"ministral3", {34, 4096, 14336, 32, 8, 128, 131072}, "", gated},
    {"mixtral", {32, 4096, 14336, 32, 8, 0, 32000}, "num_experts: 8, num_experts_per_tok: 2", gated},
    {"phi3", {32, 3072, 8192, 32, 0, 0, 32064}, "", gated},
    {"gpt_oss", {36, 2880, 2880, 64, 8, 64, 201088},
     "num_experts: 128, num_experts_per_tok: 4, sliding_window: 128, sliding_window_pattern: 2",
     "{gated_mlp: true, bias: true, attention_sinks: true}", sliding_but_every_nth},

    {"gemma", {28, 3072, 24576, 16, 16, 256, 256000}, "tie_word_embeddings: true", gated},
    {"gemma2", {26, 2304, 9216, 8, 4, 256, 256000},
     "tie_word_embeddings: true, sliding_window: 4096, sliding_window_pattern: 2",
     gated_with_post_norms, sliding_but_every_nth},
    {"gemma3 gemma3_text", {26, 2304, 9216, 8, 4, 256, 262208},
     "tie_word_embeddings: true, sliding_window: 4096, sliding_window_pattern: 6, use_qk_norm: true",
     gated_with_post_norms, sliding_but_every_nth},
    {"gemma4 gemma4_text", {30, 2304, 9216, 8, 4, 256, 262144},
     "tie_word_embeddings: true, sliding_window: 512, sliding_window_pattern: 6, use_qk_norm: true, "
     "global_head_dim: 512, enable_moe_block: false, hidden_size_per_layer_input: 256",
     gated_with_post_norms, sliding_but_every_nth},

    {"qwen2 mimo", {32, 4096, 22016, 32, 32, 0, 151936},
     "use_sliding_window: false, sliding_window: 4096, max_window_layers: 28",
     gated_with_qkv_bias, sliding_from_layer},
    {"qwen2_5_vl qwen2_5_vl_text", {80, 8192, 29568, 64, 8, 0, 152064},
     "use_sliding_window: false, sliding_window: 4096, max_window_layers: 80",
     gated_with_qkv_bias, sliding_from_layer},
    {"qwen2_moe", {24, 2048, 5632, 16, 16, 0, 151936},
     "num_experts: 60, num_experts_per_tok: 4, moe_intermediate_size: 1408, "
     "shared_expert_intermediate_size: 5632, use_sliding_window: false, sliding_window: 4096, "
     "max_window_layers: 28, attention_bias: true", gated, alternately_sliding},
    {"qwen3 qwen3_vl qwen3_vl_text", {32, 4096, 22016, 32, 32, 128, 151936},
     "use_sliding_window: false, sliding_window: 4096, max_window_layers: 28",
     gated_with_qk_norm, sliding_from_layer},
    {"qwen3_moe", {24, 2048, 6144, 32, 4, 0, 151936},
     "num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 768, use_sliding_window: false, "
     "sliding_window: 4096", gated_with_qk_norm},
    {"qwen3_vl_moe qwen3_vl_moe_text", {24, 2048, 5632, 16, 16, 0, 151936},
     "num_experts: 60, num_experts_per_tok: 4, moe_intermediate_size: 1408", gated_with_qk_norm},
    {"qwen3_next", {48, 2048, 5632, 16, 2, 256, 151936},
     "num_experts: 512, num_experts_per_tok: 10, moe_intermediate_size: 512, "
     "shared_expert_intermediate_size: 512, linear_num_value_heads: 32, linear_num_key_heads: 16, "
     "attn_output_gate: true, partial_rotary_factor: 0.25",
     gated_with_qk_norm, linear_but_every_nth, Mixer::gated_delta},
    {"qwen3_5 qwen3_5_text", {32, 4096, 12288, 16, 4, 256, 248320},
     "linear_num_value_heads: 32, linear_num_key_heads: 16, attn_output_gate: true, "
     "partial_rotary_factor: 0.25", gated_with_qk_norm, linear_but_every_nth, Mixer::gated_delta},
    {"qwen3_5_moe qwen3_5_moe_text", {40, 2048, 0, 16, 2, 256, 248320},
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 512, "
     "shared_expert_intermediate_size: 512, linear_num_value_heads: 32, linear_num_key_heads: 16, "
     "attn_output_gate: true, partial_rotary_factor: 0.25",
     gated_with_qk_norm, linear_but_every_nth, Mixer::gated_delta},

    {"deepseek_v2", {32, 4096, 11008, 32, 0, 0, 102400},
     "num_experts: 64, moe_intermediate_size: 1407, n_shared_experts: 2, kv_lora_rank: 512, "
     "q_lora_rank: 1536, qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128, topk_method: greedy",
     gated},
    {"deepseek_v3 kimi_k2", {61, 7168, 18432, 128, 0, 0, 129280},
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, n_shared_experts: 1, "
     "first_k_dense_replace: 3, n_group: 8, topk_group: 4, kv_lora_rank: 512, q_lora_rank: 1536, "
     "qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128", gated},
    {"deepseek_v32", {61, 7168, 18432, 128, 0, 0, 129280},
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, n_shared_experts: 1, "
     "first_k_dense_replace: 3, n_group: 8, topk_group: 4, kv_lora_rank: 512, q_lora_rank: 1536, "
     "qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128, index_topk: 2048, index_n_heads: 64",
     gated},
    {"kimi_linear", {27, 2304, 9216, 32, 0, 0, 163840},
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 1024, n_shared_experts: 1, "
     "first_k_dense_replace: 1, kv_lora_rank: 512, qk_nope_head_dim: 128, qk_rope_head_dim: 64, "
     "v_head_dim: 128, linear_num_value_heads: 32",
     "{gated_mlp: true, rotary_fraction: 0}", kimi_linear_mixer, Mixer::kda},
    {"glm4", {40, 4096, 13696, 32, 2, 128, 151552},
     "attention_bias: true, partial_rotary_factor: 0.5", gated_with_post_norms},
    {"glm4_moe", {46, 4096, 10944, 96, 8, 0, 151552},
     "num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 1408, n_shared_experts: 1, "
     "first_k_dense_replace: 1, partial_rotary_factor: 0.5", gated},
    {"glm4_moe_lite", {47, 2048, 10240, 20, 0, 0, 154880},
     "num_experts: 64, num_experts_per_tok: 4, moe_intermediate_size: 1536, n_shared_experts: 1, "
     "first_k_dense_replace: 1, kv_lora_rank: 512, q_lora_rank: 768, qk_nope_head_dim: 192, "
     "qk_rope_head_dim: 64, v_head_dim: 256", gated},
    {"glm_moe_dsa", {78, 6144, 12288, 64, 0, 0, 154880},
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, n_shared_experts: 1, "
     "first_k_dense_replace: 3, kv_lora_rank: 512, q_lora_rank: 2048, qk_nope_head_dim: 192, "
     "qk_rope_head_dim: 64, v_head_dim: 256, index_topk: 2048, index_n_heads: 32", gated},

    {"minimax", {32, 4096, 14336, 32, 8, 0, 32000},
     "num_experts: 8, num_experts_per_tok: 2", gated, alternately_linear, Mixer::lightning},
    {"minimax_m2", {62, 3072, 1536, 48, 8, 128, 200064},
     "num_experts: 256, num_experts_per_tok: 8", "{gated_mlp: true, qk_norm_across_heads: true}"},
    {"minimax_m3 minimax_m3_vl minimax_m3_vl_text", {60, 6144, 3072, 64, 4, 128, 200064},
     "num_experts: 128, num_experts_per_tok: 4, shared_expert_intermediate_size: 3072, "
     "dense_intermediate_size: 12288, rotary_dim: 64, index_n_heads: 4, index_block_size: 128, "
     "index_topk_blocks: 16", gated_with_qk_norm},
    {"mimo_v2_flash", {48, 4096, 16384, 64, 4, 192, 152576},
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, first_k_dense_replace: 1, "
     "v_head_dim: 128, sliding_window: 128, swa_kv_factor: 2",
     "{gated_mlp: true, attention_sinks: true}", mimo_mixer},
    {"step3p5 step3p7", {45, 4096, 11264, 64, 8, 128, 128815},
     "num_experts: 288, num_experts_per_tok: 8, moe_intermediate_size: 1280, "
     "shared_expert_intermediate_size: 1280, first_k_dense_replace: 3",
     "{gated_mlp: true, qk_norm: true, attention_gate: head}", always_full},

    {"nemotron", {32, 6144, 24576, 48, 0, 0, 256000}, "partial_rotary_factor: 0.5", "{norm: layer}"},
    {"nemotron_h", {4, 4096, 21504, 32, 8, 128, 131072},
     "num_experts: 8, num_experts_per_tok: 2, moe_intermediate_size: 7688, "
     "shared_expert_intermediate_size: 7688, hybrid_override_pattern: 'ME*-', linear_num_value_heads: 128, "
     "linear_value_head_dim: 64, linear_num_key_heads: 8, linear_key_head_dim: 128",
     "{rotary_fraction: 0}", nullptr, Mixer::mamba2},
    {"gpt_neox", {44, 6144, 24576, 64, 0, 0, 50432},
     "use_parallel_residual: true", "{norm: layer, bias: true}"},
    {"gpt2", {12, 768, 0, 12, 0, 0, 50257},
     "tie_word_embeddings: true, n_positions: 1024, hidden_dropout: 0.1", "{norm: layer, bias: true}"},
    {"bert xlm-roberta", {12, 768, 3072, 12, 0, 0, 30522},
     "tie_word_embeddings: true, hidden_dropout: 0.1, max_position_embeddings: 512, type_vocab_size: 2",
     bert_like},
    {"roberta", {12, 768, 3072, 12, 0, 0, 50265},
     "tie_word_embeddings: true, hidden_dropout: 0.1, max_position_embeddings: 512, type_vocab_size: 2",
     bert_like},
});
// clang-format on

} // namespace

const ModelType* find_model_type(std::string_view name) {
  const std::string sought = fmt::format(" {} ", lower_case(name));
  for (const ModelType& type : model_types) {
    if (name.find(' ') == std::string_view::npos &&
        fmt::format(" {} ", type.names).find(sought) != std::string::npos) {
      return &type;
    }
  }
  return nullptr;
}

} // namespace rackcast::catalog
