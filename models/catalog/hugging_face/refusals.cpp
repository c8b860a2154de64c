// Keys of a config.json that change the model in ways that are not simulated.

#include "models/catalog/hugging_face/hub_config.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

namespace rackcast::catalog {
namespace {

struct UnsimulatedKey {
  std::string_view key;
  /// The values, between spaces, with which it changes nothing. So does null, or an empty mapping or list.
  std::string_view harmless;
  std::string_view what;
};

constexpr auto unsimulated_keys = std::to_array<UnsimulatedKey>({
    {"is_encoder_decoder", "false", "a model with both an encoder and a decoder"},
    {"add_cross_attention", "false", "cross-attention"},
    {"cross_attention_layers", "", "cross-attention"},
    {"use_bidirectional_attention", "false vision", "a decoder without a causal mask"},
    {"position_embedding_type", "absolute rope", "this kind of positions"},
    {"pruned_heads", "", "a layer with pruned heads"},
    {"block_configs", "", "a model whose every layer has its own sizes"},
    {"hidden_size_per_layer_input", "0", "an embedding for each layer"},
    {"num_kv_shared_layers", "0", "a KV cache that layers share"},
    {"hc_mult", "1", "a model with several residual streams"},
    {"attn_res_block_size", "0", "attention over earlier layers' outputs"},
    {"compress_ratios", "", "attention over compressed keys"},
    {"use_full_rank_gate", "false", "Kimi Delta Attention with a gate of full rank"},
    {"gating", "true per-head", "this kind of gate on attention"},
    {"mamba_ssm_dtype", "float32", "a state in another format than float32"},
    {"mtp_use_dedicated_embeddings", "false", "multi-token prediction with its own embedding"},
    {"mtp_transformer_layers", "1", "a multi-token-prediction module of several layers"},
});

bool is_harmless(const Node& value, std::string_view harmless) {
  if (!value.is_scalar()) {
    return value.is_list() ? value.items().empty() : value.entries().empty();
  }
  return fmt::format(" {} ", harmless).find(fmt::format(" {} ", lower_case(value.text()))) !=
         std::string::npos;
}

} // namespace

void refuse_unsimulated(const HubConfig& config) {
  for (const auto& [key, harmless, what] : unsimulated_keys) {
    if (const Node* value = config.find(key); value != nullptr && !is_harmless(*value, harmless)) {
      value->fail(fmt::format("{}{} asks for {}, which is not simulated; give the nearest model that is as a "
                              "mapping, with layers, hidden, heads and vocab",
                              config.states(key) ? "" : "this type's default for ", key, what));
    }
  }
  if (config.type().is_encoder() && config.flag("is_decoder")) {
    config.blame("is_decoder").fail("this type is simulated as an encoder; give a decoder as a mapping");
  }
}

} // namespace rackcast::catalog
