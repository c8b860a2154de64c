#pragma once

#include "models/catalog/catalog.h"

namespace rackcast::catalog {

/// What the libraries do on one generation of chip. Each text names an entry of the catalog.
struct GenerationSpec {
  static constexpr std::string_view section = "generations";
  std::string name;
  std::optional<double> from_capability;
  std::string interconnect;
  bool nvswitch_reduces = false;
  bool redoubles_rings = false;
  bool fp8_any_layout = false;
  bool block_scales = false;
  bool dynamic_tiles = false;
  std::string attention;
  std::string serving_attention;
  std::string node;
  std::optional<std::string> superchip_node;

  void declare(Keys& keys, const Catalog& catalog);
};

/// The last generation that a compute capability has reached, or the first if it has reached none.
GenerationSpec generation_at(double compute_capability, const Catalog& catalog);

} // namespace rackcast::catalog
