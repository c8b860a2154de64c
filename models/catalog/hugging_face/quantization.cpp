// A checkpoint's `quantization_config`, or the hf_quant_config.json of NVIDIA's Model Optimizer.

#include "models/catalog/hugging_face/hub_config.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace rackcast::catalog {
namespace {

/// What the file says, in the terms of a model's keys.
struct StatedQuantization {
  std::string scheme;
  std::optional<int> group_size;
  int fp8_block = 0;
};

const Node* stated_in(const Node& mapping, std::string_view key) {
  const Node* value = mapping.find(key);
  return value == nullptr || value->is_empty() ? nullptr : value;
}

std::string word_in(const Node& mapping, std::string_view key) {
  const Node* value = stated_in(mapping, key);
  return value == nullptr ? "" : lower_case(value->text());
}

/// Writers give -1 for a group that is a whole channel, which is 0 here.
std::optional<int> size_in(const Node& mapping, std::string_view key) {
  constexpr Bounds sizes{-1, 1 << 20};
  const Node* value = stated_in(mapping, key);
  return value == nullptr ? std::nullopt : std::optional{std::max(Value<int>::read(*value, sizes), 0)};
}

/// The side of a square with as many weights as the block at `key`. Zero without one.
int block_side_in(const Node& mapping, std::string_view key) {
  const double rows = size_in(mapping, fmt::format("{}.0", key)).value_or(0);
  const double columns = size_in(mapping, fmt::format("{}.1", key)).value_or(0);
  return static_cast<int>(std::lround(std::sqrt(rows * columns)));
}

/// One of compressed-tensors' `config_groups`.
StatedQuantization read_config_group(const Node& group) {
  const auto type_of = [&group](std::string_view tensor) {
    const int bits = size_in(group, fmt::format("{}.num_bits", tensor)).value_or(16);
    const std::string type = word_in(group, fmt::format("{}.type", tensor));
    return bits == 16 ? "16-bit" : fmt::format("{}{}", type.empty() ? "int" : type, bits);
  };
  const std::string types = type_of("weights") + " x " + type_of("input_activations");
  StatedQuantization stated{.scheme = "compressed-tensors in " + types,
                            .group_size = size_in(group, "weights.group_size").value_or(0),
                            .fp8_block = block_side_in(group, "weights.block_structure")};
  const bool microscaled = stated.group_size == 32;
  const bool zero_points = word_in(group, "weights.symmetric") == "false";
  for (const auto& [theirs, ours] : {std::pair{"float8 x float8", "fp8"},
                                     {"float8 x 16-bit", "fp8-w8a16"},
                                     {"int8 x int8", "int8"},
                                     {"int8 x 16-bit", "w8a16"},
                                     {"int4 x 16-bit", zero_points ? "awq" : "w4a16"},
                                     {"int4 x float8", "w4a8"},
                                     {"float4 x float4", microscaled ? "mxfp4" : "nvfp4"},
                                     {"float4 x 16-bit", microscaled ? "mxfp4" : "nvfp4-w4a16"}}) {
    stated.scheme = types == theirs ? ours : stated.scheme;
  }
  return stated;
}

StatedQuantization read_compressed_tensors(const Node& file) {
  StatedQuantization stated;
  const Node* groups = stated_in(file, "config_groups");
  for (const Node::Entry& entry : groups == nullptr ? std::span<const Node::Entry>{} : groups->entries()) {
    const StatedQuantization group = read_config_group(entry.value);
    if (!stated.scheme.empty() && group.scheme != stated.scheme) {
      return {.scheme = "compressed-tensors in several formats"};
    }
    stated = group;
  }
  // Without groups, only the cache is quantised.
  stated.scheme = stated.scheme.empty() ? "none" : stated.scheme;
  return stated;
}

StatedQuantization read_model_optimizer(const Node& file) {
  const std::string algorithm = word_in(file, "quant_algo");
  StatedQuantization stated{.scheme = algorithm.empty() ? "none" : algorithm,
                            .group_size = size_in(file, "group_size")};
  for (const auto& [theirs, ours] : {std::pair{"fp8_per_channel_per_token", "fp8"},
                                     {"fp8_pb_wo", "fp8"},
                                     {"fp8_block_scales", "fp8"},
                                     {"nvfp4_awq", "nvfp4"},
                                     {"w4a16_nvfp4", "nvfp4-w4a16"},
                                     {"w4a16_awq", "w4a16"},
                                     {"w4a8_awq", "w4a8"},
                                     {"w8a8_sq_per_channel", "int8"}}) {
    stated.scheme = algorithm == theirs ? ours : stated.scheme;
  }
  stated.fp8_block = algorithm == "fp8_pb_wo" || algorithm == "fp8_block_scales" ? 128 : 0;
  return stated;
}

StatedQuantization read_integer_weights(const Node& file, const std::string& method) {
  const int bits = size_in(file, "bits").value_or(size_in(file, "w_bit").value_or(4));
  const std::optional<int> group = size_in(file, "group_size");
  return {.scheme = bits == 8   ? "w8a16"
                    : bits != 4 ? fmt::format("{} in {} bits", method, bits)
                                : (method == "awq" ? "awq" : "gptq"),
          .group_size = group ? group : size_in(file, "q_group_size")};
}

StatedQuantization read_method(const Node& file) {
  const std::string method = word_in(file, "quant_method");
  if (method == "fp8" || method == "fbgemm_fp8") {
    return {.scheme = "fp8", .fp8_block = block_side_in(file, "weight_block_size")};
  }
  if (method == "awq" || method == "gptq" || method == "auto-round") {
    return read_integer_weights(file, method);
  }
  if (same_name(method, "compressed-tensors")) {
    return read_compressed_tensors(file);
  }
  if (method.starts_with("modelopt") || (method.empty() && file.find("quant_algo") != nullptr)) {
    return read_model_optimizer(file);
  }
  if (word_in(file, "load_in_8bit") == "true") {
    return {.scheme = "w8a16"};
  }
  if (method == "bitsandbytes" || word_in(file, "load_in_4bit") == "true") {
    return {.scheme = "bitsandbytes", .group_size = 64};
  }
  return {.scheme = method.empty() ? "an unnamed method" : method};
}

/// One entry of a list of modules that are not quantised: a name, a glob, or `re:` and a regular expression.
/// It is read by its words, and stands for a whole module if it ends there or has the module's last
/// projection.
class SkippedModule {
public:
  explicit SkippedModule(std::string_view pattern) : words_(words_of(pattern, ".*$^\\:()|?+[]")) {}

  /// Empty if it names no one layer.
  [[nodiscard]] std::optional<std::size_t> layer() const {
    const auto layers = std::ranges::find(words_, "layers");
    return std::distance(layers, words_.end()) > 1 ? to_index(*(layers + 1)) : std::nullopt;
  }
  [[nodiscard]] bool is_attention() const {
    return covers({"self_attn", "linear_attn", "attn", "attention", "mixer"}, {"o_proj", "out_proj"});
  }
  [[nodiscard]] bool is_shared_expert() const {
    return covers({"shared_expert", "shared_experts"}, {"down_proj", "down"});
  }
  [[nodiscard]] bool is_dense_mlp() const {
    return covers({"mlp", "feed_forward"}, {"down_proj", "down"}) &&
           !has_any({"experts", "shared_expert", "shared_experts"});
  }

private:
  using Words = std::initializer_list<std::string_view>;

  [[nodiscard]] bool has_any(Words wanted) const {
    return std::ranges::find_first_of(words_, wanted) != words_.end();
  }
  [[nodiscard]] bool covers(Words module, Words last_projection) const {
    return has_any(module) && !has_any({"visual", "vision_tower", "vision_model", "audio_tower", "mtp"}) &&
           (has_any(last_projection) || std::ranges::find(module, words_.back()) != module.end());
  }

  std::vector<std::string_view> words_;
};

/// The layers in which one kind of module is not quantised.
struct SkippedLayers {
  bool all = false;
  std::set<std::size_t> some;

  void add(bool applies, std::optional<std::size_t> layer) {
    all = all || (applies && !layer);
    if (applies && layer) {
      some.insert(*layer);
    }
  }
  [[nodiscard]] bool has(std::size_t layer) const { return all || some.contains(layer); }
};

/// The kinds of weights that most layers keep in 16 bits.
std::vector<std::string> unquantized_weights(const Node& file, const HubLayers& layers, bool shared_experts) {
  SkippedLayers attention;
  SkippedLayers dense;
  SkippedLayers shared;
  for (const char* key :
       {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"}) {
    const Node* list = stated_in(file, key);
    for (const Node& item : list == nullptr ? std::span<const Node>{} : list->items()) {
      const SkippedModule module{item.text()};
      attention.add(module.is_attention(), module.layer());
      dense.add(module.is_dense_mlp(), module.layer());
      shared.add(module.is_shared_expert(), module.layer());
    }
  }
  // The layers that keep the kind in 16 bits, less those that quantise it.
  int attention_lead = 0;
  int mlp_lead = 0;
  for (std::size_t layer = 0; layer < layers.mixers.size(); ++layer) {
    const auto vote = [layer](bool present, const SkippedLayers& skipped) {
      return !present ? 0 : (skipped.has(layer) ? 1 : -1);
    };
    const FeedForward feed_forward = layers.feed_forwards[layer];
    attention_lead += vote(layers.mixers[layer] != Mixer::none, attention);
    mlp_lead += vote(feed_forward == FeedForward::dense, dense) +
                vote(feed_forward == FeedForward::experts && shared_experts, shared);
  }
  std::vector<std::string> kinds;
  for (const auto& [kind, lead] :
       {std::pair{LayerWeights::attention, attention_lead}, {LayerWeights::mlp, mlp_lead}}) {
    if (lead > 0) {
      kinds.emplace_back(name_of(kind));
    }
  }
  return kinds;
}

} // namespace

void translate_quantization(const Node& stated, const HubLayers& layers, ShapeKeys& keys) {
  const Node* nested = stated.find("quantization");
  const Node& file = nested != nullptr && nested->is_mapping() ? *nested : stated;
  if (!file.is_mapping()) {
    file.fail("this should be a mapping with a quant_method; download the model's files again");
  }
  constexpr std::string_view from = "quantization_config";
  const StatedQuantization read = read_method(file);
  keys.set("quantization", read.scheme, from);
  if (read.group_size) {
    keys.set("checkpoint.group_size", *read.group_size, from);
  }
  if (read.fp8_block > 0) {
    keys.set("checkpoint.fp8_block", read.fp8_block, from);
  }
  const Node* cache = stated_in(file, "kv_cache_scheme");
  if (word_in(file, "kv_cache_quant_algo") == "fp8" ||
      (cache != nullptr &&
       (cache->is_scalar() ? same_name(cache->text(), "fp8") : size_in(*cache, "num_bits") == 8))) {
    keys.set("checkpoint.kv_precision", "fp8", from);
  }
  const Node* shared = keys.node().find("shared_ffn_hidden");
  keys.set("checkpoint.unquantized",
           unquantized_weights(file, layers, shared != nullptr && shared->text() != "0"), from);
}

} // namespace rackcast::catalog
