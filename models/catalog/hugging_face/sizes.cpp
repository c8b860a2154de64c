// A config.json's sizes, in our keys. Those of a kind of layer that the model lacks are left out.

#include "models/catalog/hugging_face/hub_config.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::catalog {
namespace {

/// Theirs, then ours. A later one wins.
constexpr auto renamed_keys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"hidden_size", "hidden"},
    {"intermediate_size", "ffn_hidden"},
    {"dense_intermediate_size", "ffn_hidden"},
    {"num_attention_heads", "heads"},
    {"vocab_size", "vocab"},
    {"n_positions", "learned_positions"},
    {"n_positions", "seq_len"},
    {"tie_word_embeddings", "tied_embeddings"},
    {"attention_bias", "qkv_bias"},
    {"mlp_bias", "bias"},
    {"use_qk_norm", "qk_norm"},
    {"partial_rotary_factor", "rotary_fraction"},
    {"use_parallel_residual", "parallel_block"},
    {"attention_k_eq_v", "keys_as_values"},
});

int head_size(const HubConfig& config) {
  return config.whole("head_dim", config.whole("hidden_size") / config.whole("num_attention_heads", 1, 1), 1);
}

void translate_latent(const HubConfig& config, ShapeKeys& keys) {
  keys.copy("kv_lora_rank", "latent.kv_rank");
  keys.copy("q_lora_rank", "latent.query_rank");
  keys.copy("qk_rope_head_dim", "latent.rope_dim");
  keys.copy("v_head_dim", "latent.value_dim");
  keys.set("head_dim", config.whole("qk_nope_head_dim") + config.whole("qk_rope_head_dim"),
           "qk_nope_head_dim");
}

void translate_heads(const HubConfig& config, ShapeKeys& keys) {
  // A class's default suits its default heads, and may not divide the file's.
  if (config.states("num_key_value_heads") ||
      config.whole("num_attention_heads") % config.whole("num_key_value_heads", 1, 1) == 0) {
    keys.copy("num_key_value_heads", "kv_heads");
  }
  keys.copy("head_dim", "head_dim");
  keys.copy("v_head_dim", "value_dim");
  if (config.find("rotary_dim") != nullptr && config.find("partial_rotary_factor") == nullptr) {
    keys.set("rotary_fraction",
             fmt::format("{}", 1.0 * config.whole("rotary_dim") / std::max(head_size(config), 1)),
             "rotary_dim");
  }
}

/// Gemma 4's plain keys are those of its layers with a window. A file gives the other layers' heads in keys
/// of their own, or once for each of those layers.
void translate_global_heads(const HubConfig& config, const HubLayers& layers, ShapeKeys& keys) {
  const Node* by_layer = config.find("per_layer_config");
  if (by_layer == nullptr) {
    keys.copy("global_head_dim", "head_dim");
    if (config.flag("attention_k_eq_v")) {
      keys.copy("num_global_key_value_heads", "kv_heads");
    }
    return;
  }
  const std::span<const Node::Entry> entries = by_layer->entries();
  bool alike = std::ssize(entries) == std::ranges::count(layers.mixers, Mixer::full);
  for (const Node::Entry& layer : entries) {
    const auto number =
        Value<int>::read(Node::scalar(layer.key, layer.position), {0, layers.mixers.size() - 1.0});
    alike = alike && layers.mixers[number] == Mixer::full &&
            layer.value.entries().size() == entries.front().value.entries().size();
    for (const Node::Entry& size : layer.value.entries()) {
      const Node* first = entries.front().value.find(size.key);
      alike = alike && first != nullptr && first->text() == size.value.text() &&
              (size.key == "head_dim" || size.key == "num_key_value_heads");
      keys.set(size.key == "head_dim" ? "head_dim" : "kv_heads", size.value.text(), "per_layer_config");
    }
  }
  if (!alike) {
    by_layer->fail("per_layer_config may only give all the full_attention layers one head_dim and "
                   "num_key_value_heads; give this model as a mapping");
  }
}

void translate_window(const HubConfig& config, ShapeKeys& keys) {
  if (config.whole("sliding_window") == 0) {
    config.blame("layer_types").fail("some layers have a window; give sliding_window");
  }
  keys.copy("sliding_window", "sliding_window");
  if (config.find("global_head_dim") != nullptr) {
    keys.copy("head_dim", "sliding.head_dim");
    keys.copy("num_key_value_heads", "sliding.kv_heads");
  }
  if (const int factor = config.whole("swa_kv_factor"); factor > 0) {
    keys.set("sliding.kv_heads", std::int64_t{factor} * config.whole("num_key_value_heads"),
             "num_key_value_heads");
  }
  keys.copy("swa_num_attention_heads", "sliding.heads");
  keys.copy("swa_num_key_value_heads", "sliding.kv_heads");
  keys.copy("swa_head_dim", "sliding.head_dim");
  if (config.whole("swa_v_head_dim", config.whole("v_head_dim")) != config.whole("v_head_dim")) {
    config.blame("swa_v_head_dim")
        .fail("all layers' value heads are simulated at one size; make it v_head_dim");
  }
}

void translate_indexer(const HubConfig& config, ShapeKeys& keys) {
  const std::int64_t in_blocks =
      std::int64_t{config.whole("index_topk_blocks")} * config.whole("index_block_size");
  if (in_blocks + config.whole("index_topk") == 0) {
    config.blame("layer_types").fail("some layers have sparse attention; give index_topk");
  }
  keys.set("indexer.top_k", in_blocks > 0 ? in_blocks : config.whole("index_topk"), "index_topk");
  keys.copy("index_n_heads", "indexer.heads");
  keys.copy("index_head_dim", "indexer.head_dim");
}

void translate_recurrent(const HubConfig& config, ShapeKeys& keys) {
  if (config.type().linear == Mixer::lightning) {
    keys.copy("num_attention_heads", "recurrent.heads");
    keys.set("recurrent.key_dim", head_size(config), "head_dim");
    keys.set("recurrent.value_dim", head_size(config), "head_dim");
    return;
  }
  keys.copy("linear_num_value_heads", "recurrent.heads");
  keys.copy("linear_num_key_heads", "recurrent.key_heads");
  keys.copy(config.type().linear == Mixer::kda ? "linear_value_head_dim" : "linear_key_head_dim",
            "recurrent.key_dim");
  keys.copy("linear_value_head_dim", "recurrent.value_dim");
  keys.copy("linear_conv_kernel_dim", "recurrent.convolution");
}

void translate_experts(const HubConfig& config, ShapeKeys& keys) {
  const std::string_view width =
      config.find("moe_intermediate_size") != nullptr ? "moe_intermediate_size" : "intermediate_size";
  if (config.find("num_experts_per_tok") == nullptr) {
    config.blame("num_experts").fail("the model has experts; give num_experts_per_tok");
  }
  keys.copy("num_experts", "experts");
  keys.copy("num_experts_per_tok", "top_k");
  keys.copy(width, "expert_ffn_hidden");
  keys.copy("moe_latent_size", "expert_latent");
  keys.set("shared_ffn_hidden", std::int64_t{config.whole("n_shared_experts")} * config.whole(width),
           "n_shared_experts");
  // Gemma 4 keeps its dense MLP beside the experts.
  keys.copy(config.flag("enable_moe_block") ? "intermediate_size" : "shared_expert_intermediate_size",
            "shared_ffn_hidden");

  const int groups = config.whole("n_group");
  const int chosen = config.whole("topk_group");
  // As with KV heads, a class's default may not suit the file's experts.
  const bool suits =
      groups > 0 && config.whole("num_experts") % groups == 0 &&
      config.whole("num_experts") / groups * std::int64_t{chosen} >= config.whole("num_experts_per_tok");
  if (groups > 1 && config.text("topk_method") != "greedy" && (suits || config.states("n_group"))) {
    keys.copy("n_group", "router_groups");
    keys.copy("topk_group", "router_group_top_k");
  }
}

/// What is in the checkpoint besides the layers.
void translate_extras(const HubConfig& config, ShapeKeys& keys) {
  if (config.flag("use_mtp", true)) {
    keys.copy("num_mtp_modules", "mtp_layers");
    keys.copy("num_nextn_predict_layers", "mtp_layers");
  }
  std::vector<std::string> towers;
  for (const std::string_view sense : {"vision", "audio"}) {
    if (config.find(fmt::format("{}_config", sense)) != nullptr) {
      towers.push_back(fmt::format("{} tower", sense));
    }
  }
  keys.set("left_out", towers, "vision_config");
}

} // namespace

void translate_sizes(const HubConfig& config, const HubLayers& layers, ShapeKeys& keys) {
  for (const auto& [theirs, ours] : renamed_keys) {
    keys.copy(theirs, ours);
  }
  (config.find("kv_lora_rank") != nullptr ? translate_latent : translate_heads)(config, keys);
  if (config.flag("attn_output_gate")) {
    keys.set("attention_gate", "element", "attn_output_gate");
  }
  if (const Node* rate = config.find("hidden_dropout");
      rate != nullptr && Value<double>::read(*rate, {0, 1}) > 0) {
    keys.set("dropout", "true", "hidden_dropout");
  }
  if (config.type().is_encoder()) {
    const int positions = config.whole("max_position_embeddings");
    keys.set("learned_positions", positions + config.whole("type_vocab_size"), "max_position_embeddings");
    keys.copy("max_position_embeddings", "seq_len");
  }
  if (config.find("global_head_dim") != nullptr) {
    translate_global_heads(config, layers, keys);
  } else if (const Node* by_layer = config.find("per_layer_config");
             by_layer != nullptr && !by_layer->entries().empty()) {
    by_layer->fail("sizes that differ from layer to layer are not simulated for this model_type; give this "
                   "model as a mapping");
  }
  if (std::ranges::count(layers.mixers, Mixer::sliding) > 0) {
    translate_window(config, keys);
  }
  if (std::ranges::count(layers.mixers, Mixer::chunked) > 0) {
    keys.set("attention_chunk", config.whole("attention_chunk_size"), "attention_chunk_size");
    if (config.whole("attention_chunk_size") == 0) {
      config.blame("layer_types").fail("some layers are chunked; give attention_chunk_size");
    }
  }
  if (std::ranges::any_of(layers.mixers, is_sparse)) {
    translate_indexer(config, keys);
  }
  if (std::ranges::any_of(layers.mixers, is_recurrent)) {
    translate_recurrent(config, keys);
  }
  if (std::ranges::count(layers.feed_forwards, FeedForward::experts) > 0) {
    translate_experts(config, keys);
  }
  translate_extras(config, keys);
}

} // namespace rackcast::catalog
