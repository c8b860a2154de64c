// The many ways in which a config.json says what each layer is made of.

#include "models/catalog/hugging_face/hub_config.h"

#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::catalog {
namespace {

constexpr int most_layers = 4096;

/// What the words of a list mean.
template <class Kind>
using Meanings = std::vector<std::pair<std::string_view, Kind>>;

template <class Kind>
Kind meaning_of(const Node& word, const Meanings<Kind>& meanings) {
  std::vector<std::string> known;
  for (const auto& [name, kind] : meanings) {
    if (name == word.text()) {
      return kind;
    }
    known.emplace_back(name);
  }
  word.fail(fmt::format("a layer of kind '{}' is not simulated for this model_type; use {}",
                        printable(word.text()), join_words(known)));
}

/// Empty if `key` holds no list. A list may go on to the multi-token-prediction layers.
template <class Kind>
std::vector<Kind> listed_layers(const HubConfig& config, std::string_view key, int layers,
                                const Meanings<Kind>& meanings) {
  const Node* list = config.find(key);
  std::vector<Kind> kinds;
  if (list == nullptr || list->items().empty()) {
    return kinds;
  }
  const auto length = std::ssize(list->items());
  if (length != layers && length != layers + config.whole("num_nextn_predict_layers")) {
    list->fail(
        fmt::format("{} has {} entries for {}; give one for each", key, length, counted(layers, "layer")));
  }
  for (const Node& word : list->items().first(layers)) {
    kinds.push_back(meaning_of(word, meanings));
  }
  return kinds;
}

std::vector<Mixer> listed_mixers(const HubConfig& config, int layers) {
  const Mixer linear = config.type().linear;
  const Mixer rotary = config.whole("attention_chunk_size") > 0 ? Mixer::chunked : Mixer::full;
  Meanings<Mixer> types{{"full_attention", Mixer::full},
                        {"sliding_attention", Mixer::sliding},
                        {"chunked_attention", Mixer::chunked},
                        {"indexed_attention", Mixer::sparse},
                        {"deepseek_sparse_attention", Mixer::sparse}};
  Meanings<Mixer> minimax_types{{"1", Mixer::full}};
  if (linear != Mixer::none) {
    types.emplace_back("linear_attention", linear);
    minimax_types.emplace_back("0", linear);
  }
  const std::array<std::pair<std::string_view, Meanings<Mixer>>, 5> lists{
      {{"layer_types", types},
       {"attn_type_list", minimax_types},
       {"hybrid_layer_pattern", {{"0", Mixer::full}, {"1", Mixer::sliding}}},
       {"sparse_attention_freq", {{"0", Mixer::full}, {"1", Mixer::sparse}}},
       {"no_rope_layers", {{"0", Mixer::full}, {"1", rotary}}}}};
  for (const auto& [key, meanings] : lists) {
    if (std::vector<Mixer> mixers = listed_layers(config, key, layers, meanings); !mixers.empty()) {
      return mixers;
    }
  }
  return {};
}

Mixer usual_mixer(const HubConfig& config, int layer) {
  if (config.type().mixer != nullptr) {
    return config.type().mixer(config, layer);
  }
  if (config.whole("sliding_window") > 0 && config.flag("use_sliding_window", true)) {
    return Mixer::sliding;
  }
  return config.whole("index_topk") > 0 ? Mixer::sparse : Mixer::full;
}

/// Whether each layer uses the keys that an earlier layer's indexer chose.
std::vector<bool> shared_indexers(const HubConfig& config, int layers) {
  const Meanings<bool> meanings{{"full", false}, {"shared", true}, {"F", false}, {"S", true}};
  std::vector<bool> shared = listed_layers(config, "indexer_types", layers, meanings);
  const Node* pattern = config.find("index_topk_pattern");
  if (shared.empty() && pattern != nullptr && pattern->is_list()) {
    shared = listed_layers(config, "index_topk_pattern", layers, meanings);
  } else if (shared.empty() && pattern != nullptr) {
    if (std::ssize(pattern->text()) != layers) {
      pattern->fail(
          fmt::format("index_topk_pattern needs a letter for each of {}", counted(layers, "layer")));
    }
    for (const char letter : pattern->text()) {
      shared.push_back(meaning_of(Node::scalar({letter}, pattern->position()), meanings));
    }
  }
  const int every = std::max(config.whole("index_topk_freq"), 1);
  const int offset = config.whole("index_skip_topk_offset", 2);
  for (auto layer = static_cast<int>(shared.size()); layer < layers; ++layer) {
    shared.push_back(std::max(layer - offset + 1, 0) % every != 0);
  }
  return shared;
}

std::vector<Mixer> read_mixers(const HubConfig& config, int layers) {
  std::vector<Mixer> mixers = listed_mixers(config, layers);
  for (auto layer = static_cast<int>(mixers.size()); layer < layers; ++layer) {
    mixers.push_back(usual_mixer(config, layer));
  }
  // Gemma 4 always ends with a layer that sees every key.
  if (config.find("global_head_dim") != nullptr) {
    mixers.back() = Mixer::full;
  }
  const std::vector<bool> shared = shared_indexers(config, layers);
  for (int layer = 0; layer < layers; ++layer) {
    mixers[layer] = mixers[layer] == Mixer::sparse && shared[layer] ? Mixer::sparse_shared : mixers[layer];
  }
  return mixers;
}

bool has_routed_experts(const HubConfig& config, int layer) {
  if (config.find("moe_layers") != nullptr) {
    return config.lists("moe_layers", layer);
  }
  if (const Node* numbers = config.find("moe_layers_enum")) {
    if (numbers->is_list()) {
      return config.lists("moe_layers_enum", layer);
    }
    std::string between_commas = "," + numbers->text() + ",";
    std::erase(between_commas, ' ');
    return between_commas.find(fmt::format(",{},", layer)) != std::string::npos;
  }
  return layer >= config.whole("first_k_dense_replace") &&
         layer % config.whole("moe_layer_freq", 1, 1) == 0 &&
         (layer + 1) % config.whole("decoder_sparse_step", 1, 1) == 0 &&
         !config.lists("mlp_only_layers", layer);
}

std::vector<FeedForward> read_feed_forwards(const HubConfig& config, int layers) {
  using enum FeedForward;
  std::vector<FeedForward> kinds;
  if (config.whole("num_experts") == 0 || !config.flag("enable_moe_block", true)) {
    kinds.resize(layers, dense);
    return kinds;
  }
  kinds =
      listed_layers<FeedForward>(config, "mlp_layer_types", layers, {{"dense", dense}, {"sparse", experts}});
  if (const Node* flags = config.find("moe_layer_freq");
      kinds.empty() && flags != nullptr && flags->is_list()) {
    kinds = listed_layers<FeedForward>(config, "moe_layer_freq", layers, {{"0", dense}, {"1", experts}});
  }
  for (auto layer = static_cast<int>(kinds.size()); layer < layers; ++layer) {
    kinds.push_back(has_routed_experts(config, layer) ? experts : dense);
  }
  return kinds;
}

/// The letters of a hybrid's layers, from a list of their kinds if one of `list_keys` has one.
std::string hybrid_letters(const HubConfig& config, std::initializer_list<std::string_view> list_keys,
                           std::string_view pattern_key) {
  const Meanings<char> letters{{"mamba", 'M'},     {"linear_attention", 'M'},
                               {"attention", '*'}, {"full_attention", '*'},
                               {"mlp", '-'},       {"moe", 'E'}};
  for (const std::string_view key : list_keys) {
    if (const Node* list = config.find(key)) {
      std::string pattern;
      for (const Node& word : list->items()) {
        pattern += meaning_of(word, letters);
      }
      return pattern;
    }
  }
  return config.text(pattern_key);
}

/// The pattern, and not `num_hidden_layers`, says how many layers a hybrid has.
HubLayers translate_hybrid(const HubConfig& config, ShapeKeys& keys) {
  const std::string_view from =
      config.find("layers_block_type") != nullptr ? "layers_block_type" : "hybrid_override_pattern";
  ModelShape hybrid;
  hybrid.hybrid_pattern =
      hybrid_letters(config, {"layers_block_type", "layer_types"}, "hybrid_override_pattern");
  if (hybrid.hybrid_pattern.empty() || std::ssize(hybrid.hybrid_pattern) > most_layers) {
    config.blame(from).fail(fmt::format("give {} for 1 to {} layers", from, format_count(most_layers)));
  }
  hybrid.layers = static_cast<int>(hybrid.hybrid_pattern.size());
  const std::string module = hybrid_letters(config, {"mtp_layers_block_type"}, "mtp_hybrid_override_pattern");
  if (config.whole("num_nextn_predict_layers") > 0 &&
      module != (hybrid.has_experts(hybrid.layers) ? "*E" : "*-") && !module.empty()) {
    config.blame("num_nextn_predict_layers")
        .fail("a multi-token-prediction module is simulated as attention and the model's last MLP or "
              "experts; set this to 0 to leave it out");
  }
  keys.set("layers", hybrid.layers, from);
  keys.set("hybrid_pattern", hybrid.hybrid_pattern, from);
  HubLayers layers;
  for (int layer = 0; layer < hybrid.layers; ++layer) {
    layers.mixers.push_back(hybrid.mixer_of(layer));
    layers.feed_forwards.push_back(hybrid.feed_forward_of(layer));
  }
  return layers;
}

/// The names of the shortest start of `kinds` that repeats to give them all.
template <class Kind>
std::vector<std::string> repeating_names(const std::vector<Kind>& kinds) {
  std::vector<std::string> names;
  do {
    names.emplace_back(name_of(kinds[names.size()]));
  } while (!std::equal(kinds.begin() + std::ssize(names), kinds.end(), kinds.begin()));
  return names;
}

/// In the plainest keys that say it, so that a scenario can override them.
void set_patterns(const HubLayers& layers, ShapeKeys& keys) {
  const std::vector<std::string> mixers = repeating_names(layers.mixers);
  const bool one_window_in_each =
      layers.mixers.front() == Mixer::sliding && std::ranges::count(mixers, "full") + 1 == std::ssize(mixers);
  if (one_window_in_each) {
    keys.set("sliding_window_every", std::ssize(mixers), "layer_types");
  } else if (mixers.size() > 1 || is_recurrent(layers.mixers.front()) ||
             layers.mixers.front() == Mixer::sparse_shared) {
    keys.set("mixers", mixers, "layer_types");
  }
  const std::vector<FeedForward>& kinds = layers.feed_forwards;
  const auto dense = std::ranges::count(kinds, FeedForward::dense);
  const std::vector<std::string> period = repeating_names(kinds);
  if (dense == std::ssize(kinds)) {
    return;
  }
  if (std::ranges::is_sorted(kinds)) {
    keys.set("dense_layers", dense, "first_k_dense_replace");
  } else if (std::ranges::find(period, "experts") + 1 == period.end()) {
    keys.set("moe_layer_every", std::ssize(period), "decoder_sparse_step");
  } else {
    keys.set("feed_forwards", period, "mlp_only_layers");
  }
}

} // namespace

HubLayers translate_layers(const HubConfig& config, ShapeKeys& keys) {
  if (config.type().linear == Mixer::mamba2) {
    return translate_hybrid(config, keys);
  }
  const int count = config.whole("num_hidden_layers");
  if (count == 0 || count > most_layers) {
    config.blame("num_hidden_layers")
        .fail(fmt::format("num_hidden_layers must be from 1 to {}", format_count(most_layers)));
  }
  keys.copy("num_hidden_layers", "layers");
  HubLayers layers{read_mixers(config, count), read_feed_forwards(config, count)};
  set_patterns(layers, keys);
  return layers;
}

} // namespace rackcast::catalog
