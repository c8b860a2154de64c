// The keys of a model that disagree, or that nothing would use.

#include "models/catalog/model_shape.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::catalog {
namespace {

void refuse_shape(bool wrong, const std::string& key, std::string_view why) {
  if (wrong) {
    throw BadSetting(key, std::string{why});
  }
}

void check_sizes(const ModelShape& model) {
  for (const auto& [key, value] : {std::pair{"layers", model.layers},
                                   {"hidden", model.hidden},
                                   {"heads", model.heads},
                                   {"vocab", model.vocab}}) {
    if (value == 0) {
      throw BadSetting(
          key, fmt::format("the model has no '{}'; give layers, hidden, heads and vocab, or start from a "
                           "catalog entry with 'base'",
                           key));
    }
  }
  if (!model.head_dim && model.hidden % model.heads != 0) {
    throw BadSetting("heads", fmt::format("hidden {} does not divide among {} heads; give head_dim",
                                          model.hidden, model.heads));
  }
  if (model.heads % model.kv_head_count() != 0) {
    throw BadSetting("kv_heads",
                     fmt::format("{} heads do not divide among {} KV heads; make kv_heads a divisor of heads",
                                 model.heads, model.kv_head_count()));
  }
  if (model.experts > 0 && model.top_k > model.experts) {
    throw BadSetting(
        "top_k", fmt::format("top_k {} is more than the {} experts; lower it", model.top_k, model.experts));
  }
  if (model.experts == 0 &&
      (model.expert_ffn_hidden || model.shared_ffn_hidden > 0 || model.dense_layers > 0 ||
       model.moe_layer_every > 1 || model.router_groups > 0 || model.expert_latent)) {
    throw BadSetting("experts", "the model has sizes for experts but no 'experts'; give their number");
  }
  if (model.latent.kv_rank > 0 && model.latent.rope_dim > model.query_dim()) {
    throw BadSetting("latent.rope_dim",
                     "rope_dim is a part of head_dim, so cannot exceed it; raise head_dim");
  }
  if (!model.blocks.empty()) {
    throw BadSetting("blocks", "'blocks' describes a ResNet; remove it, or set family to resnet");
  }
}

void check_router(const ModelShape& model) {
  const int groups = model.router_groups;
  refuse_shape(groups > 0 && model.experts % groups != 0, "router_groups",
               fmt::format("{} experts do not form {} equal groups; use a divisor", model.experts, groups));
  refuse_shape(model.router_group_top_k > groups || (groups > 0 && model.router_group_top_k == 0),
               "router_group_top_k",
               "give router_groups and router_group_top_k together, with the second from 1 up to the first");
  refuse_shape(groups > 0 && model.experts / groups * model.router_group_top_k < model.top_k,
               "router_group_top_k",
               "the groups that a token may use hold fewer than top_k experts; raise it");
}

void check_patterns(const ModelShape& model) {
  const bool hybrid = !model.hybrid_pattern.empty();
  refuse_shape(model.hybrid_pattern.find_first_not_of("M*-E") != std::string::npos, "hybrid_pattern",
               "a layer's letter is M for Mamba-2, * for attention, - for an MLP or E for experts");
  refuse_shape(hybrid && !(model.mixers.empty() && model.feed_forwards.empty()), "hybrid_pattern",
               "hybrid_pattern stands for mixers and feed_forwards; remove it, or them");
  refuse_shape(
      model.sliding_window_every > 1 && (hybrid || !model.mixers.empty() || model.sliding_window == 0),
      "sliding_window_every", "sliding_window_every needs a sliding_window and no list of mixers; remove it");
  refuse_shape(
      (hybrid || !model.feed_forwards.empty()) && (model.dense_layers > 0 || model.moe_layer_every > 1),
      hybrid ? "hybrid_pattern" : "feed_forwards",
      "the pattern already says which layers have experts; set dense_layers to 0 and moe_layer_every to 1");
  const int between = model.layers - model.layers / model.moe_layer_every;
  refuse_shape(model.moe_layer_every > 1 && model.dense_layers > 0 && model.dense_layers != between,
               "dense_layers",
               fmt::format("moe_layer_every leaves {} layers without experts; set dense_layers to 0, or list "
                           "the layers in feed_forwards",
                           between));
  for (int layer = 0; layer < model.layers; ++layer) {
    refuse_shape(model.has_experts(layer) && model.experts == 0, "experts",
                 "the pattern has layers with experts; give their number in 'experts'");
    refuse_shape(model.mixer_of(layer) == Mixer::none && model.feed_forward_of(layer) == FeedForward::none,
                 "mixers",
                 "a layer has neither a mixer nor a feed-forward part; give it one, or leave the layer out");
  }
}

/// A kind of layer needs its size, and a size needs a pattern that names its kind.
void check_mixers(const ModelShape& model) {
  const auto named = [&model](auto is_kind) {
    // A model cut to fewer layers may have lost a kind that its pattern names.
    return std::ranges::any_of(model.mixers, is_kind) || is_kind(model.mixer_of(0)) ||
           is_kind(model.mixer_of(1 % model.layers)) ||
           (is_kind(Mixer::mamba2) && model.hybrid_pattern.find('M') != std::string::npos);
  };
  const auto pair_up = [](bool used, int size, const std::string& key, std::string_view kind) {
    refuse_shape(used && size == 0, key, fmt::format("the model has {} layers; give '{}'", kind, key));
    refuse_shape(!used && size > 0, key,
                 fmt::format("'{}' is for {} layers; name them in 'mixers', or set it to 0", key, kind));
  };
  pair_up(named([](Mixer mixer) { return mixer == Mixer::sliding; }), model.sliding_window, "sliding_window",
          "sliding");
  pair_up(named([](Mixer mixer) { return mixer == Mixer::chunked; }), model.attention_chunk,
          "attention_chunk", "chunked");
  pair_up(named(is_sparse), model.indexer.top_k, "indexer.top_k", "sparse");
  pair_up(named(is_recurrent), model.recurrent.heads, "recurrent.heads",
          "gated_delta, kda, lightning or mamba2");
  refuse_shape(model.sliding_window > 0 && model.attention_chunk > 0, "attention_chunk",
               "a model has sliding or chunked layers, not both; remove one kind");
  const auto first_sparse = std::ranges::find_if(model.mixers, is_sparse);
  refuse_shape(first_sparse != model.mixers.end() && *first_sparse != Mixer::sparse, "mixers",
               "a sparse_shared layer uses the choices of a sparse one; put a sparse layer first");
  refuse_shape(model.recurrent.heads > 0 && model.recurrent.heads % model.recurrent.key_head_count() != 0,
               "recurrent.key_heads", "key_heads must divide heads; change one");
  refuse_shape(model.family == ModelFamily::encoder && model.sliding_window + model.attention_chunk +
                                                               model.indexer.top_k + model.recurrent.heads +
                                                               model.mtp_layers >
                                                           0,
               "family",
               "an encoder has full attention and no multi-token prediction; remove the other keys, or set "
               "family to decoder");
}

void check_attention(const ModelShape& model) {
  const bool own_heads = model.sliding.heads || model.sliding.kv_heads || model.sliding.head_dim;
  refuse_shape(own_heads && model.sliding_window == 0, "sliding",
               "no layer has a window; remove 'sliding', or give sliding_window");
  const AttentionHeads sliding = model.heads_of(Mixer::sliding);
  refuse_shape(sliding.heads % sliding.kv_heads != 0, "sliding", "kv_heads must divide heads; change one");
  refuse_shape(model.latent.kv_rank > 0 && (own_heads || model.value_dim || model.keys_as_values ||
                                            model.qk_norm_across_heads || model.parallel_block),
               "latent",
               "latent attention takes none of sliding, value_dim, keys_as_values, qk_norm_across_heads and "
               "parallel_block; remove them");
  refuse_shape(model.keys_as_values && model.value_dim.value_or(model.query_dim()) != model.query_dim(),
               "keys_as_values", "keys serve as values only if both have one size; remove value_dim");
  refuse_shape(model.parallel_block &&
                   (model.experts > 0 || model.recurrent.heads > 0 || model.post_norms ||
                    !model.hybrid_pattern.empty() || !model.feed_forwards.empty() || model.has(Mixer::none)),
               "parallel_block",
               "a parallel block is attention beside a dense MLP, without post_norms; remove parallel_block");
}

void check_transformer(const ModelShape& model) {
  check_sizes(model);
  check_router(model);
  check_patterns(model);
  check_mixers(model);
  check_attention(model);
}

} // namespace

void ModelShape::check() const {
  constexpr std::size_t max_stages = 6;
  if (family != ModelFamily::resnet) {
    check_transformer(*this);
  } else if (blocks.empty() || blocks.size() > max_stages) {
    throw BadSetting("blocks", "a ResNet needs 'blocks' for one to six stages, such as [3, 4, 6, 3]");
  } else if (layers + hidden + heads + vocab + experts + sliding_window + mtp_layers > 0) {
    throw BadSetting("family",
                     "a ResNet takes only blocks, image_size and classes; remove the transformer's sizes");
  }
}

} // namespace rackcast::catalog
