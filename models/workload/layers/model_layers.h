#pragma once

#include "models/workload/layers/part.h"

#include <span>

namespace rackcast::workload {

/// A model as a list of layers, apart from any batch or layout.
struct ModelLayers {
  ModelLayer input;
  ModelLayer output;
  /// Layers that are alike are listed once, in order of their first use.
  std::vector<ModelLayer> kinds;
  std::vector<int> kind_of_layer;
  /// What the multi-token-prediction modules run, in order: for each, its input, its layer and its output.
  std::vector<ModelLayer> mtp;
};

/// One for each file in parts/.
const std::vector<PartKind>& part_kinds();

/// `parts` must outlive the list.
ModelLayers list_layers(const catalog::ModelShape& model, std::span<const PartKind> parts = part_kinds());

/// Throws BadSetting unless the heads of layers with a window, a chunk or a state divide among the ranks.
void check_layer_split(const catalog::ModelShape& model, int tp, int cp);

/// What a job should be told about how far its model is simulated.
std::vector<std::string> model_caveats(const catalog::ModelShape& model);

} // namespace rackcast::workload
