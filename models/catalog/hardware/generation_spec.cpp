#include "models/catalog/hardware/generation_spec.h"

namespace rackcast::catalog {

void GenerationSpec::declare(Keys& keys, const Catalog& catalog) {
  keys.add("from_capability", from_capability,
           "GPUs that name no generation belong to it from this compute capability on.")
      .range(1, 100)
      .otherwise("only GPUs that name it");
  catalog
      .add_name(keys, "interconnect", interconnect, "interconnects", "What NCCL achieves over its NVLinks.")
      .required();
  keys.add("nvswitch_reduces", nvswitch_reduces, "Whether its NVSwitches can reduce (NVLS).");
  keys.add("redoubles_rings", redoubles_rings,
           "Whether NCCL doubles its rings across nodes a second time, if they are under 16.");
  keys.add("fp8_any_layout", fp8_any_layout,
           "Whether its FP8 GEMMs need no transposed copies of their operands.");
  keys.add("block_scales", block_scales, "Whether its tensor cores apply the scales of MXFP8 and NVFP4.");
  keys.add("dynamic_tiles", dynamic_tiles,
           "Whether its kernels hand tiles to whichever SMs are free, so that a framework's `interference` "
           "does not apply.");
  catalog.add_name(keys, "attention", attention, "attention", "The attention that training uses by default.")
      .required();
  catalog
      .add_name(keys, "serving_attention", serving_attention, "attention",
                "The attention that serving uses by default.")
      .required();
  catalog.add_name(keys, "node", node, "nodes", "The standard node for its GPUs, other than PCIe cards.")
      .required();
  catalog.add_name(keys, "superchip_node", superchip_node, "nodes", "The standard node for its superchips.")
      .otherwise("node");
}

GenerationSpec generation_at(double compute_capability, const Catalog& catalog) {
  // Every GPU that is read comes here, so only the generation that is chosen is read in full.
  const std::vector<std::string> names = catalog.names(GenerationSpec::section);
  std::string_view chosen = names.front();
  std::optional<double> highest;
  for (const std::string& name : names) {
    std::optional<double> from;
    for (const Node& layer : catalog.layers(GenerationSpec::section, Node::scalar(name)).mappings) {
      if (const Node* written = layer.find("from_capability")) {
        from = Value<std::optional<double>>::read(*written, {});
      }
    }
    if (from > highest && from <= compute_capability) {
      chosen = name;
      highest = from;
    }
  }
  return catalog.get<GenerationSpec>(chosen);
}

} // namespace rackcast::catalog
