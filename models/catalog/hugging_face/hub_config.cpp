#include "models/catalog/hugging_face/hub_config.h"

#include "sim/io/format.h"
#include "sim/settings/yaml.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::catalog {
namespace {

/// Another class's name for a key, then the name that it goes by here. A later one wins.
constexpr auto key_synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"n_layer", "num_hidden_layers"},
    {"n_embd", "hidden_size"},
    {"n_inner", "intermediate_size"},
    {"n_head", "num_attention_heads"},
    {"num_attention_groups", "num_key_value_heads"},
    {"attention_head_dim", "head_dim"},
    {"qkv_bias", "attention_bias"},
    {"resid_pdrop", "hidden_dropout"},
    {"hidden_dropout_prob", "hidden_dropout"},
    {"rotary_pct", "partial_rotary_factor"},
    {"rope_parameters.partial_rotary_factor", "partial_rotary_factor"},
    {"attention_output_gate", "attn_output_gate"},
    {"mla_use_output_gate", "attn_output_gate"},
    {"sliding_window_size", "sliding_window"},
    {"attention_other_setting.num_attention_heads", "swa_num_attention_heads"},
    {"attention_other_setting.num_attention_groups", "swa_num_key_value_heads"},
    {"attention_other_setting.head_dim", "swa_head_dim"},
    {"num_sliding_attention_heads", "swa_num_attention_heads"},
    {"intermediate_size_mlp", "dense_intermediate_size"},
    {"num_local_experts", "num_experts"},
    {"n_routed_experts", "num_experts"},
    {"moe_num_experts", "num_experts"},
    {"num_experts_per_token", "num_experts_per_tok"},
    {"top_k_experts", "num_experts_per_tok"},
    {"moe_top_k", "num_experts_per_tok"},
    {"expert_intermediate_size", "moe_intermediate_size"},
    {"num_shared_experts", "n_shared_experts"},
    {"shared_intermediate_size", "shared_expert_intermediate_size"},
    {"moe_shared_expert_intermediate_size", "shared_expert_intermediate_size"},
    {"share_expert_dim", "shared_expert_intermediate_size"},
    {"share_expert_dims", "shared_expert_intermediate_size"},
    {"num_expert_group", "n_group"},
    {"interleave_moe_layer_step", "decoder_sparse_step"},
    {"routed_expert_hidden_size", "moe_latent_size"},
    {"mtp_num_hidden_layers", "num_nextn_predict_layers"},
    {"num_mtp_layers", "num_nextn_predict_layers"},
    {"sparse_attention_config.sparse_num_index_heads", "index_n_heads"},
    {"sparse_attention_config.sparse_index_dim", "index_head_dim"},
    {"sparse_attention_config.sparse_block_size", "index_block_size"},
    {"sparse_attention_config.sparse_topk_blocks", "index_topk_blocks"},
    {"sparse_attention_config.sparse_attention_freq", "sparse_attention_freq"},
    {"linear_attn_config.kda_layers", "kda_layers"},
    {"linear_attn_config.num_heads", "linear_num_value_heads"},
    {"linear_num_heads", "linear_num_value_heads"},
    {"mamba_num_heads", "linear_num_value_heads"},
    {"linear_attn_config.head_dim", "linear_value_head_dim"},
    {"linear_head_dim", "linear_value_head_dim"},
    {"mamba_head_dim", "linear_value_head_dim"},
    {"n_groups", "linear_num_key_heads"},
    {"mamba_n_groups", "linear_num_key_heads"},
    {"ssm_state_size", "linear_key_head_dim"},
    {"linear_attn_config.short_conv_kernel_size", "linear_conv_kernel_dim"},
    {"conv_kernel", "linear_conv_kernel_dim"},
    {"mamba_d_conv", "linear_conv_kernel_dim"},
    {"linear_attn_config.use_full_rank_gate", "use_full_rank_gate"},
    {"mamba_ssm_cache_dtype", "mamba_ssm_dtype"},
});

const Node* given_in(const Node& mapping, std::string_view key) {
  const Node* value = mapping.find(key);
  return value == nullptr || value->is_empty() ? nullptr : value;
}

/// The language model's own type, or else its wrapper's.
const Node& type_name_in(const Node& file, const Node& text) {
  for (const Node* config : {&text, &file}) {
    if (const Node* name = given_in(*config, "model_type")) {
      if (find_model_type(name->text()) != nullptr) {
        return *name;
      }
      name->fail(
          fmt::format("model_type must be one of those in docs/models.md, and '{}' is not; give any other "
                      "model as a mapping with layers, hidden, heads and vocab",
                      printable(name->text())));
    }
  }
  file.fail("model_type must be given, as in a model's config.json; give any other model as a mapping with "
            "layers, hidden, heads and vocab");
}

} // namespace

HubConfig::HubConfig(const Node& file) {
  const Node* nested = given_in(file, "text_config");
  const Node& text = nested != nullptr ? *nested : file;
  type_name_ = type_name_in(file, text);
  type_ = find_model_type(type_name_.text());
  const ModelType::Sizes& sizes = type_->sizes;
  const Node defaults = parse_yaml(
      fmt::format("{{num_hidden_layers: {}, hidden_size: {}, num_attention_heads: {}, vocab_size: {}, {}}}",
                  sizes.layers, sizes.hidden, sizes.heads, sizes.vocab, type_->defaults),
      {"model_type", {}});
  for (const auto& [key, size] : {std::pair{"intermediate_size", sizes.ffn_hidden},
                                  {"num_key_value_heads", sizes.kv_heads},
                                  {"head_dim", sizes.head_dim}}) {
    settings_[key] = {size > 0 ? Node::scalar(std::to_string(size), type_name_.position()) : Node{}, false};
  }
  for (const Node::Entry& entry : defaults.entries()) {
    settings_[entry.key] = {Node::scalar(entry.value.text(), type_name_.position()), false};
  }
  take(text);
  if (nested == nullptr) {
    return;
  }
  for (const char* key : {"quantization_config", "vision_config", "audio_config"}) {
    if (const Node* value = given_in(file, key)) {
      settings_[key] = {*value, true};
    }
  }
  // The wrapper owns the output layer. It is tied if either part of the file says so.
  constexpr std::string_view tied = "tie_word_embeddings";
  const Node* wrapper = given_in(file, "model_type");
  if (const Node* outer = given_in(file, tied); outer != nullptr && !(states(tied) && flag(tied))) {
    settings_[std::string{tied}] = {*outer, true};
  } else if (!states(tied) && wrapper != nullptr &&
             (wrapper->text() == "mistral3" || wrapper->text() == "kimi_k25")) {
    settings_[std::string{tied}] = {Node::scalar("true", wrapper->position()), false};
  }
}

void HubConfig::take(const Node& mapping) {
  for (const Node::Entry& entry : mapping.entries()) {
    settings_[entry.key] = {entry.value, true};
  }
  for (const auto& [other, usual] : key_synonyms) {
    if (const Node* value = mapping.find(other); value != nullptr && !(value->is_empty() && states(usual))) {
      settings_[std::string{usual}] = {*value, true};
    }
  }
}

const Node* HubConfig::find(std::string_view key) const {
  const auto setting = settings_.find(key);
  return setting == settings_.end() || setting->second.value.is_empty() ? nullptr : &setting->second.value;
}

bool HubConfig::states(std::string_view key) const {
  return find(key) != nullptr && settings_.find(key)->second.stated;
}

int HubConfig::whole(std::string_view key, int otherwise, int least) const {
  constexpr double most = 1 << 26;
  const Node* value = find(key);
  return value == nullptr ? otherwise : Value<int>::read(*value, {1.0 * least, most});
}

bool HubConfig::flag(std::string_view key, bool otherwise) const {
  const Node* value = find(key);
  return value == nullptr ? otherwise : Value<bool>::read(*value, {});
}

std::string HubConfig::text(std::string_view key) const {
  const Node* value = find(key);
  return value == nullptr ? "" : value->text();
}

bool HubConfig::lists(std::string_view key, int number) const {
  const Node* list = find(key);
  return list != nullptr && std::ranges::any_of(list->items(), [number](const Node& item) {
           return Value<int>::read(item, {}) == number;
         });
}

const Node& HubConfig::blame(std::string_view key) const {
  const Node* value = find(key);
  return value != nullptr ? *value : type_name_;
}

void ShapeKeys::copy(std::string_view theirs, std::string_view ours) {
  if (const Node* value = config_->find(theirs)) {
    keys_ = keys_.with(ours, *value);
  }
}

void ShapeKeys::set(std::string_view ours, std::string value, std::string_view from) {
  keys_ = keys_.with(ours, Node::scalar(std::move(value), config_->blame(from).position()));
}

void ShapeKeys::set(std::string_view ours, const std::vector<std::string>& values, std::string_view from) {
  const Position& position = config_->blame(from).position();
  std::vector<Node> items;
  items.reserve(values.size());
  for (const std::string& value : values) {
    items.push_back(Node::scalar(value, position));
  }
  keys_ = keys_.with(ours, Node::list(std::move(items), position));
}

} // namespace rackcast::catalog
