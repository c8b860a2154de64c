#pragma once

#include "models/catalog/model_shape.h"

#include <map>

// A Hugging Face config.json, and its translation to the keys of a catalog model.
namespace rackcast::catalog {

class HubConfig;

/// A model class of the transformers library.
struct ModelType {
  /// Its `model_type` and those of its wrappers, between spaces.
  std::string_view names;
  /// The class's defaults: its sizes, with zero for one that follows from others, and the rest in their keys.
  /// The file overrides them.
  struct Sizes {
    int layers;
    int hidden;
    int ffn_hidden;
    int heads;
    int kv_heads;
    int head_dim;
    int vocab;
  } sizes;
  std::string_view defaults;
  /// What the class always has, in our keys.
  std::string_view implied;
  /// The mixer of a layer, where the file lists none. Null for one kind throughout.
  Mixer (*mixer)(const HubConfig& config, int layer) = nullptr;
  /// What the class means by `linear_attention`.
  Mixer linear = Mixer::none;

  [[nodiscard]] bool is_encoder() const { return implied.find("family: encoder") != std::string_view::npos; }
};

/// Null for a type that is not known.
const ModelType* find_model_type(std::string_view name);

/// The language model's part of a config.json, laid over its class's defaults. A key that classes name
/// differently goes by one name here. A key that is null counts as not given, and has no default.
class HubConfig {
public:
  /// Fails on a `model_type` that is not known.
  explicit HubConfig(const Node& file);

  [[nodiscard]] const ModelType& type() const { return *type_; }
  [[nodiscard]] const Node* find(std::string_view key) const;
  /// Whether the file itself gives the key.
  [[nodiscard]] bool states(std::string_view key) const;
  /// Fails on a value below `least`.
  [[nodiscard]] int whole(std::string_view key, int otherwise = 0, int least = 0) const;
  [[nodiscard]] bool flag(std::string_view key, bool otherwise = false) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  /// Whether the list at `key` holds `number`.
  [[nodiscard]] bool lists(std::string_view key, int number) const;
  /// The key's node, or else that of `model_type`.
  [[nodiscard]] const Node& blame(std::string_view key) const;

private:
  struct Setting {
    Node value;
    bool stated;
  };

  void take(const Node& mapping);

  const ModelType* type_ = nullptr;
  Node type_name_;
  std::map<std::string, Setting, std::less<>> settings_;
};

/// The keys of a catalog model, each with the position in the config.json that it came from.
class ShapeKeys {
public:
  /// `config` must outlive it.
  ShapeKeys(const HubConfig& config, Position file)
      : config_(&config), keys_(Node::mapping({}, std::move(file))) {}

  [[nodiscard]] const Node& node() const { return keys_; }
  /// Does nothing if their key is not given.
  void copy(std::string_view theirs, std::string_view ours);
  void set(std::string_view ours, std::string value, std::string_view from);
  void set(std::string_view ours, std::int64_t value, std::string_view from) {
    set(ours, std::to_string(value), from);
  }
  void set(std::string_view ours, const std::vector<std::string>& values, std::string_view from);

private:
  const HubConfig* config_;
  Node keys_;
};

/// What each layer is made of.
struct HubLayers {
  std::vector<Mixer> mixers;
  std::vector<FeedForward> feed_forwards;
};

/// Fails on a key that changes the model in a way that is not simulated.
void refuse_unsimulated(const HubConfig& config);
HubLayers translate_layers(const HubConfig& config, ShapeKeys& keys);
void translate_sizes(const HubConfig& config, const HubLayers& layers, ShapeKeys& keys);
/// `stated` is a `quantization_config`, or all of an hf_quant_config.json. `keys` already has the sizes.
void translate_quantization(const Node& stated, const HubLayers& layers, ShapeKeys& keys);

} // namespace rackcast::catalog
