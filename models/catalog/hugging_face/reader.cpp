#include "models/catalog/hugging_face/hub_config.h"
#include "rackcast/errors.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"

#include <fmt/core.h>

namespace rackcast::catalog {
namespace {

ModelShape read_as_written(const Node& reference, const Catalog& catalog) {
  const Node* base = reference.is_mapping() ? reference.find("base") : &reference;
  if (base == nullptr || !names_model_file(*base, catalog)) {
    return catalog.get<ModelShape>(reference);
  }
  ModelShape model = catalog.get<ModelShape>(translate_hugging_face(*base));
  model.name = base->text();
  if (reference.is_mapping()) {
    catalog.read(without_catalog_keys(reference), model);
  }
  return model;
}

} // namespace

bool names_model_file(const Node& name, const Catalog& catalog) {
  if (!name.is_scalar()) {
    return false;
  }
  std::error_code absent;
  // A downloaded model's folder has the name of its repository, which may also be an alias.
  if (const std::optional<std::string> listed = catalog.lookup(ModelShape::section, name.text())) {
    return *listed != name.text() && std::filesystem::exists(name.file() / "config.json", absent);
  }
  return lower_case(name.text()).ends_with(".json") || std::filesystem::exists(name.file(), absent);
}

Node translate_hugging_face(const Node& path) {
  std::error_code absent;
  const InputPath named = path.file();
  const InputPath file =
      std::filesystem::is_directory(named, absent) ? named.found(named / "config.json") : named;
  if (!std::filesystem::exists(file, absent)) {
    path.fail(
        fmt::format("there is no file {}; paths start from the scenario's folder", printable(file.string())));
  }
  const Node json = load_yaml(file);
  if (json.is_empty()) {
    json.fail("the file is empty; download the model's config.json again");
  }
  const HubConfig config{json};
  refuse_unsimulated(config);
  ShapeKeys keys{config, json.position()};
  const HubLayers layers = translate_layers(config, keys);
  translate_sizes(config, layers, keys);
  const std::filesystem::path beside = file.parent_path() / "hf_quant_config.json";
  if (const Node* quantised = config.find("quantization_config")) {
    translate_quantization(*quantised, layers, keys);
  } else if (file.filename() == "config.json" && std::filesystem::exists(beside, absent)) {
    translate_quantization(load_yaml(named.found(beside)), layers, keys);
  }
  const Node implied = parse_yaml(config.type().implied, {"model_type", {}});
  for (const Node::Entry& entry : implied.entries()) {
    keys.set(entry.key, entry.value.text(), "model_type");
  }
  return keys.node();
}

ModelShape read_model(const Node& reference, const Catalog& catalog) {
  const auto gives = [&reference](std::string_view key) {
    return reference.is_mapping() && reference.find(key) != nullptr;
  };
  try {
    return read_as_written(reference, catalog);
  } catch (const InputError&) {
    if (!gives("base") || !(gives("experts") || gives("top_k")) || gives("router_groups") ||
        gives("router_group_top_k")) {
      throw;
    }
    // A base's router groups go with its experts, and may not suit others. Any other fault is met again.
    const Node none = Node::scalar("0", reference.position());
    return read_as_written(reference.with("router_groups", none).with("router_group_top_k", none), catalog);
  }
}

} // namespace rackcast::catalog
