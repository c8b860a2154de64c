#include "models/catalog/model_shape.h"

namespace rackcast::catalog {
namespace {

constexpr double max_width = 1 << 20;
constexpr double max_positions = 1 << 26;

void declare_attention(Keys& keys, ModelShape& model) {
  keys.add("heads", model.heads, "Query heads.").range(0, 4096).otherwise("required");
  keys.add("kv_heads", model.kv_heads, "Key and value heads.").range(1, 4096).otherwise("`heads`");
  keys.add("head_dim", model.head_dim, "The size of a query or key head.")
      .range(1, 4096)
      .otherwise("`hidden` / `heads`");
  keys.add("qkv_bias", model.qkv_bias,
           "Whether the query, key and value projections have biases even without `bias`.");
  keys.add("qk_norm", model.qk_norm, "Whether each query and key head is normalised.");
  keys.add("qk_norm_across_heads", model.qk_norm_across_heads,
           "Whether one norm spans all the query heads, and one all the key heads.");
  keys.add("value_dim", model.value_dim, "The size of a value head.").range(1, 4096).otherwise("`head_dim`");
  keys.add("rotary_fraction", model.rotary_fraction, "The part of a head that carries rotary positions.")
      .range(0, 1);
  keys.add("keys_as_values", model.keys_as_values,
           "Whether layers without a window make keys and values with one projection.");
  keys.add("attention_sinks", model.attention_sinks, "Whether each head learns a score for no key.");
  keys.add("attention_gate", model.attention_gate, "What a gate on attention's output has a value for.");
  keys.section("latent", "Multi-head latent attention.", [&latent = model.latent](Keys& inner) {
    inner.add("kv_rank", latent.kv_rank, "The rank of keys and values; 0 for ordinary attention.")
        .range(0, max_width);
    inner.add("query_rank", latent.query_rank, "The rank of queries; 0 for a full projection.")
        .range(0, max_width);
    inner.add("rope_dim", latent.rope_dim, "The part of `head_dim` that carries positions.").range(0, 4096);
    inner.add("value_dim", latent.value_dim, "The size of a value head.").range(1, 4096);
  });
}

void declare_mixers(Keys& keys, ModelShape& model) {
  keys.add("sliding_window", model.sliding_window, "The keys that a query sees in a layer with a window.")
      .range(0, max_positions);
  keys.add("sliding_window_every", model.sliding_window_every,
           "One layer in this many has the window, from the first on.")
      .range(1, 4096);
  keys.section("sliding", "The heads of layers with a window.", [&sliding = model.sliding](Keys& inner) {
    inner.add("heads", sliding.heads, "Query heads.").range(1, 4096).otherwise("the model's");
    inner.add("kv_heads", sliding.kv_heads, "Key and value heads.").range(1, 4096).otherwise("the model's");
    inner.add("head_dim", sliding.head_dim, "The size of a head.").range(1, 4096).otherwise("the model's");
  });
  keys.add("attention_chunk", model.attention_chunk, "The tokens in a chunk of chunked attention.")
      .range(0, max_positions);
  keys.section("indexer", "Sparse attention's indexer.", [&indexer = model.indexer](Keys& inner) {
    inner.add("top_k", indexer.top_k, "The keys that it chooses for each query; 0 for dense attention.")
        .range(0, max_positions);
    inner.add("heads", indexer.heads, "Its query heads, which share one key.").range(1, 4096);
    inner.add("head_dim", indexer.head_dim, "The size of each.").range(1, 4096);
  });
  keys.section("recurrent", "Linear attention or Mamba-2.", [&recurrent = model.recurrent](Keys& inner) {
    inner.add("heads", recurrent.heads, "Value heads, each with a state.").range(0, 4096);
    inner.add("key_heads", recurrent.key_heads, "Query and key heads, or Mamba's groups.")
        .range(1, 4096)
        .otherwise("`heads`");
    inner.add("key_dim", recurrent.key_dim, "The size of a key head, or Mamba's state size.").range(1, 4096);
    inner.add("value_dim", recurrent.value_dim, "The size of a value head.").range(1, 4096);
    inner.add("convolution", recurrent.convolution, "The tokens that its convolution spans.").range(1, 64);
  });
}

void declare_layers(Keys& keys, ModelShape& model) {
  keys.add("mixers", model.mixers, "What mixes the tokens in each layer. A short list repeats.")
      .otherwise("what the sizes imply");
  keys.add("feed_forwards", model.feed_forwards, "What follows that in each layer. A short list repeats.")
      .otherwise("what the sizes imply");
  keys.add("hybrid_pattern", model.hybrid_pattern,
           "In place of those two, a letter for each layer of one part: M is Mamba-2, * attention, - an MLP "
           "and E experts.");
  keys.add("parallel_block", model.parallel_block, "Whether attention and the MLP read the same input.");
  keys.add("post_norms", model.post_norms, "Whether each half of a layer also ends in a norm.");
  keys.add("mtp_layers", model.mtp_layers, "Multi-token-prediction modules, which only training runs.")
      .range(0, 64);
}

void declare_experts(Keys& keys, ModelShape& model) {
  keys.add("experts", model.experts, "Routed experts in a layer; 0 for a dense model.").range(0, 65536);
  keys.add("top_k", model.top_k, "Experts that each token goes to.").range(1, 65536);
  keys.add("expert_ffn_hidden", model.expert_ffn_hidden, "The width of one expert.")
      .range(1, max_width)
      .otherwise("`ffn_hidden`");
  keys.add("shared_ffn_hidden", model.shared_ffn_hidden,
           "The summed width of the experts that every token goes to.")
      .range(0, max_width);
  keys.add("dense_layers", model.dense_layers, "Leading layers without experts.").range(0, 4096);
  keys.add("moe_layer_every", model.moe_layer_every, "The last layer of every this many has experts.")
      .range(1, 4096);
  keys.add("router_groups", model.router_groups, "The groups that the experts form; 0 for none.")
      .range(0, 65536);
  keys.add("router_group_top_k", model.router_group_top_k, "The groups that one token may use.")
      .range(0, 65536);
  keys.add("expert_latent", model.expert_latent,
           "The width to which tokens are projected for routed experts.")
      .range(1, max_width)
      .otherwise("no projection");
}

void declare_checkpoint(Keys& keys, Checkpoint& checkpoint) {
  keys.add("group_size", checkpoint.group_size, "Integer weights that share a scale; 0 for a whole channel.")
      .range(0, 1 << 20)
      .otherwise("128 for int4, and 0 for int8");
  keys.add("fp8_block", checkpoint.fp8_block,
           "The side of a square block of FP8 weights that share a scale; 0 for a tensor or a channel.")
      .range(0, 1 << 20);
  keys.add("unquantized", checkpoint.unquantized,
           "Weights that stay in 16 bits. `mlp` is the dense MLPs and the shared experts.");
  keys.add("kv_precision", checkpoint.kv_precision,
           "The KV cache's format, if the checkpoint has scales for one.");
}

} // namespace

void ModelShape::declare(Keys& keys, const Catalog& /*catalog*/) {
  keys.add("family", family, "A causal transformer, a masked one such as BERT, or a bottleneck ResNet.");
  keys.add("layers", layers, "Transformer layers.").range(0, 4096).otherwise("required");
  keys.add("hidden", hidden, "The width of the residual stream.")
      .range(0, max_width / 4)
      .otherwise("required");
  keys.add("ffn_hidden", ffn_hidden, "The width of a dense MLP.")
      .range(1, max_width)
      .otherwise("4 x `hidden`");
  keys.add("vocab", vocab, "Tokens in the vocabulary.").range(0, 1 << 24).otherwise("required");
  keys.add("seq_len", seq_len, "The sequence length of a job that gives none.").range(1, 1 << 26);
  keys.add("gated_mlp", gated_mlp, "Whether the MLP has a gate, as in SwiGLU.");
  keys.add("tied_embeddings", tied_embeddings, "Whether the output layer shares the embedding's weights.");
  keys.add("norm", norm, "RMSNorm, or LayerNorm with its bias.");
  keys.add("bias", bias, "Whether a layer's projections have biases.");
  keys.add("dropout", dropout, "Whether training applies dropout.");
  keys.add("learned_positions", learned_positions,
           "Rows of position and token-type embeddings; 0 for rotary ones.")
      .range(0, 1 << 26);
  declare_attention(keys, *this);
  declare_mixers(keys, *this);
  declare_experts(keys, *this);
  declare_layers(keys, *this);
  keys.add("quantization", quantization,
           "A checkpoint's scheme, such as `fp8` or `awq`, which gives a serve job its `precision` and "
           "`weights`.");
  keys.section("checkpoint", "How the model is quantised, where a serve job has it so.",
               [this](Keys& inner) { declare_checkpoint(inner, checkpoint); });
  keys.add("left_out", left_out, "Parts of a checkpoint that are not simulated. Jobs warn of them.");
  keys.add("blocks", blocks, "A ResNet's bottleneck blocks in each stage.").range(1, 256);
  keys.add("image_size", image_size, "A ResNet's input, in pixels a side.").range(32, 8192);
  keys.add("classes", classes, "A ResNet's outputs.").range(1, max_width);
}

Mixer ModelShape::mixer_of(int layer) const {
  if (layer >= layers) {
    // A hybrid's modules have attention, wherever its last attention layer stands.
    for (int last = layers - 1; last >= 0; --last) {
      if (const Mixer mixer = mixer_of(last); is_attention(mixer)) {
        return mixer;
      }
    }
    return layers > 0 ? mixer_of(layers - 1) : Mixer::none;
  }
  if (!hybrid_pattern.empty()) {
    const char letter = hybrid_pattern[layer % hybrid_pattern.size()];
    return letter == 'M' ? Mixer::mamba2 : (letter == '*' ? Mixer::full : Mixer::none);
  }
  if (!mixers.empty()) {
    return mixers[layer % mixers.size()];
  }
  if (sliding_window > 0 && layer % sliding_window_every == 0) {
    return Mixer::sliding;
  }
  if (attention_chunk > 0) {
    return Mixer::chunked;
  }
  return indexer.top_k > 0 ? Mixer::sparse : Mixer::full;
}

FeedForward ModelShape::feed_forward_of(int layer) const {
  if (layer >= layers) {
    for (int last = layers - 1; last >= 0; --last) {
      if (const FeedForward kind = feed_forward_of(last); kind != FeedForward::none) {
        return kind;
      }
    }
    return FeedForward::none;
  }
  if (!hybrid_pattern.empty()) {
    const char letter = hybrid_pattern[layer % hybrid_pattern.size()];
    return letter == 'E' ? FeedForward::experts : (letter == '-' ? FeedForward::dense : FeedForward::none);
  }
  if (!feed_forwards.empty()) {
    return feed_forwards[layer % feed_forwards.size()];
  }
  const bool routed = moe_layer_every > 1 ? (layer + 1) % moe_layer_every == 0 : layer >= dense_layers;
  return experts > 0 && routed ? FeedForward::experts : FeedForward::dense;
}

bool ModelShape::has(Mixer mixer) const {
  for (int layer = 0; layer < layers; ++layer) {
    if (mixer_of(layer) == mixer) {
      return true;
    }
  }
  return false;
}

AttentionHeads ModelShape::heads_of(Mixer mixer) const {
  const SlidingHeads own = mixer == Mixer::sliding ? sliding : SlidingHeads{};
  const int query_heads = own.heads.value_or(heads);
  const int size = own.head_dim.value_or(query_dim());
  return {query_heads, own.kv_heads.value_or(kv_heads.value_or(query_heads)), size,
          latent.kv_rank > 0 ? latent.value_dim : value_dim.value_or(size)};
}

} // namespace rackcast::catalog
