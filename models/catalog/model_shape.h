#pragma once

#include "models/catalog/catalog.h"
#include "models/catalog/hardware/precision.h"

#include <numeric>

namespace rackcast::catalog {

enum class ModelFamily { decoder, encoder, resnet };
constexpr auto names_of(ModelFamily /*tag*/) {
  return std::array{"decoder", "encoder", "resnet"};
}

enum class NormKind { rms, layer };
constexpr auto names_of(NormKind /*tag*/) {
  return std::array{"rms", "layer"};
}

/// Multi-head latent attention: queries, keys and values pass through low-rank projections.
struct LatentAttention {
  /// Zero for ordinary attention.
  int kv_rank = 0;
  /// Zero where queries are projected in one step.
  int query_rank = 0;
  /// The part of head_dim that carries positions.
  int rope_dim = 64;
  int value_dim = 128;
};

/// What mixes a layer's tokens. The first five are attention, and the next four carry a state from token to
/// token. `sparse_shared` attends to the keys that the last `sparse` layer's indexer chose.
enum class Mixer { full, sliding, chunked, sparse, sparse_shared, gated_delta, kda, lightning, mamba2, none };
constexpr auto names_of(Mixer /*tag*/) {
  return std::array{"full",        "sliding", "chunked",   "sparse", "sparse_shared",
                    "gated_delta", "kda",     "lightning", "mamba2", "none"};
}
constexpr bool is_attention(Mixer mixer) {
  return mixer <= Mixer::sparse_shared;
}
constexpr bool is_sparse(Mixer mixer) {
  return mixer == Mixer::sparse || mixer == Mixer::sparse_shared;
}
constexpr bool is_recurrent(Mixer mixer) {
  return !is_attention(mixer) && mixer != Mixer::none;
}

enum class FeedForward { dense, experts, none };
constexpr auto names_of(FeedForward /*tag*/) {
  return std::array{"dense", "experts", "none"};
}

/// A gate on attention's output has a value for each head, or for each element.
enum class AttentionGate { none, head, element };
constexpr auto names_of(AttentionGate /*tag*/) {
  return std::array{"none", "head", "element"};
}

/// The heads of the layers with a sliding window, where they differ from the other layers'.
struct SlidingHeads {
  std::optional<int> heads;
  std::optional<int> kv_heads;
  std::optional<int> head_dim;
};

/// The heads of one layer's attention.
struct AttentionHeads {
  int heads;
  int kv_heads;
  int head_dim;
  int value_dim;
};

/// Sparse attention's indexer scores every key with small heads, and chooses the best for each query.
struct Indexer {
  /// Zero for a model without sparse attention.
  int top_k = 0;
  int heads = 64;
  int head_dim = 128;
};

/// Linear attention or Mamba-2. Each head's state is a matrix of key_dim x value_dim.
struct RecurrentHeads {
  /// Zero for a model without such layers.
  int heads = 0;
  std::optional<int> key_heads;
  int key_dim = 128;
  int value_dim = 128;
  /// The tokens that the convolution before it spans.
  int convolution = 4;

  [[nodiscard]] int key_head_count() const { return key_heads.value_or(heads); }
};

/// A layer's weights outside its routed experts. `mlp` is a dense MLP or the shared experts.
enum class LayerWeights { attention, mlp };
constexpr auto names_of(LayerWeights /*tag*/) {
  return std::array{"attention", "mlp"};
}

/// How a model is quantised, beyond the name of the scheme.
struct Checkpoint {
  /// Integer weights that share a scale. Zero for a whole channel.
  std::optional<int> group_size;
  /// The side of a block of FP8 weights that share a scale. Zero for a tensor or a channel.
  int fp8_block = 0;
  std::vector<LayerWeights> unquantized;
  std::optional<Precision> kv_precision;
};

/// A model's architecture, as sizes. models/workload/layers/ has what follows from them.
struct ModelShape {
  static constexpr std::string_view section = "models";
  std::string name;
  ModelFamily family = ModelFamily::decoder;

  int layers = 0;
  int hidden = 0;
  std::optional<int> ffn_hidden;
  int heads = 0;
  std::optional<int> kv_heads;
  std::optional<int> head_dim;
  int vocab = 0;
  int seq_len = 2048;
  bool gated_mlp = false;
  bool tied_embeddings = false;
  NormKind norm = NormKind::rms;
  bool bias = false;
  bool qkv_bias = false;
  bool qk_norm = false;
  bool dropout = false;
  /// Rows of learned position and token-type embeddings. With none, positions are rotary.
  int learned_positions = 0;
  double rotary_fraction = 1;
  std::optional<int> value_dim;
  bool qk_norm_across_heads = false;
  bool keys_as_values = false;
  bool attention_sinks = false;
  AttentionGate attention_gate = AttentionGate::none;
  LatentAttention latent;

  int sliding_window = 0;
  int sliding_window_every = 1;
  SlidingHeads sliding;
  int attention_chunk = 0;
  Indexer indexer;
  RecurrentHeads recurrent;

  /// Patterns that repeat over the layers. Ask mixer_of() and feed_forward_of().
  std::vector<Mixer> mixers;
  std::vector<FeedForward> feed_forwards;
  std::string hybrid_pattern;
  bool parallel_block = false;
  bool post_norms = false;
  /// Multi-token-prediction modules, which are not among `layers`.
  int mtp_layers = 0;

  int experts = 0;
  int top_k = 2;
  std::optional<int> expert_ffn_hidden;
  int shared_ffn_hidden = 0;
  int dense_layers = 0;
  int moe_layer_every = 1;
  /// A token's experts lie in `router_group_top_k` of these groups. Both are zero without that limit.
  int router_groups = 0;
  int router_group_top_k = 0;
  std::optional<int> expert_latent;

  /// The scheme that gives a serve job its formats, such as "awq".
  std::string quantization;
  Checkpoint checkpoint;
  /// What a checkpoint has that the sizes above do not describe. Jobs warn of them.
  std::vector<std::string> left_out;

  std::vector<int> blocks;
  int image_size = 224;
  int classes = 1000;

  [[nodiscard]] bool is_transformer() const { return family != ModelFamily::resnet; }
  /// A ResNet's layers are its bottleneck blocks.
  [[nodiscard]] int layer_count() const { return std::reduce(blocks.begin(), blocks.end(), layers); }
  [[nodiscard]] int kv_head_count() const { return kv_heads.value_or(heads); }
  [[nodiscard]] int query_dim() const { return head_dim.value_or(hidden / heads); }
  [[nodiscard]] int ffn_width() const { return ffn_hidden.value_or(4 * hidden); }
  [[nodiscard]] int expert_width() const { return expert_ffn_hidden.value_or(ffn_width()); }
  /// Of a token as the routed experts get it, and so as the dispatcher sends it.
  [[nodiscard]] int routed_width() const { return expert_latent.value_or(hidden); }

  /// `layer` counts from 0. Those from `layers` on are the multi-token-prediction modules'.
  [[nodiscard]] Mixer mixer_of(int layer) const;
  [[nodiscard]] FeedForward feed_forward_of(int layer) const;
  [[nodiscard]] bool has_experts(int layer) const { return feed_forward_of(layer) == FeedForward::experts; }
  /// Whether any layer has it.
  [[nodiscard]] bool has(Mixer mixer) const;
  [[nodiscard]] AttentionHeads heads_of(Mixer mixer) const;

  void declare(Keys& keys, const Catalog& catalog);
  void check() const;
};

/// Whether `name` is the path of a Hugging Face config.json, or of its folder, and not a catalog name.
bool names_model_file(const Node& name, const Catalog& catalog);

/// The keys of a catalog model that say what the config.json at `path` does.
Node translate_hugging_face(const Node& path);

/// A model from a catalog name, a config.json, or a mapping whose `base` may be either.
ModelShape read_model(const Node& reference, const Catalog& catalog);

} // namespace rackcast::catalog
