#pragma once

#include "models/workload/layers/model_layers.h"
#include "models/workload/training/op_maker.h"
#include "models/workload/training/unit.h"

namespace rackcast::workload {

/// A whole model as the ranks with one expert load run it.
struct ModelUnits {
  /// What comes before the layers and after them.
  Unit input;
  Unit output;
  /// Layers that are alike share a unit.
  std::vector<Unit> kinds;
  std::vector<int> kind_of_layer;
  /// Of all the multi-token-prediction modules, in order. They run in the last chunk.
  std::vector<Unit> mtp;

  /// In the order of a forward pass.
  [[nodiscard]] std::vector<const Unit*> in_chunk(const TrainLayout& layout, int chunk) const;
};

/// `share` is that of the ranks in question, among `shares`.
ModelUnits write_model(const OpMaker& ops, const ModelLayers& layers, const ExpertShares& shares,
                       double share);
/// The same for the job's own model, without uneven exchanges.
inline ModelUnits write_model(const OpMaker& ops, double share = 1) {
  return write_model(ops, list_layers(ops.config().model), nullptr, share);
}

/// The model apart from any layout.
struct ModelTotals {
  /// As model cards count them, without the multi-token-prediction modules.
  double parameters = 0;
  /// Forward and backward, for one sequence or image: attention in full, and no recomputation.
  double flops = 0;
  /// Those of them that attention's mask saves.
  double masked_flops = 0;
  catalog::ModuleSet modules;
};
ModelTotals model_totals(const TrainConfig& config, int seq_len, const GpuSpec& gpu);

} // namespace rackcast::workload
